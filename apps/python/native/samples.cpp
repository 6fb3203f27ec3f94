#include "samples.h"

#include <stoker/dataset/internal/files.h>
#include <stoker/tensor/internal/dlpack_type.h>
#include <stoker/tensor/internal/state.h>

#include <dlpack/dlpack.h>

namespace stoker::python {
namespace {

thread_local std::string path_read_last;

nb::dlpack::dtype array_type(DType dtype) {
  const DLDataType type = detail::dlpack_type(dtype);
  return {type.code, type.bits, type.lanes};
}

std::optional<DType> dtype_of_array(nb::dlpack::dtype type) {
  for (int i = 0; i < dtype_count; ++i) {
    if (array_type(static_cast<DType>(i)) == type) return static_cast<DType>(i);
  }
  return std::nullopt;
}

Tensor bytes_tensor(std::string_view bytes) {
  Tensor tensor = empty({std::ssize(bytes)}, DType::UInt8);
  std::ranges::copy(std::as_bytes(std::span(bytes)), tensor.bytes().begin());
  return tensor;
}

Tensor copy_of(const Tensor& view) {
  Tensor copy = empty(view.shape(), view.dtype());
  if (!view.is_contiguous()) return copy.copy_from(view);
  std::ranges::copy(view.bytes(), copy.bytes().begin());
  return copy;
}

/// The usual values, which are spared a call into Python. Python's floats become float32.
Tensor copy_if_plain(nb::handle value) {
  if (std::int64_t number = 0; PyLong_CheckExact(value.ptr()) && nb::try_cast(value, number))
    return Tensor::from({number}, {});
  if (PyFloat_CheckExact(value.ptr())) return Tensor::from({nb::cast<float>(value)}, {});
  nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu> array;
  if (std::string_view(Py_TYPE(value.ptr())->tp_name) != "numpy.ndarray" ||
      !nb::try_cast(value, array, false))
    return {};
  const auto dtype = dtype_of_array(array.dtype());
  if (!dtype) return {};
  Tensor copy = empty(Shape(std::span(array.shape_ptr(), array.ndim())), *dtype);
  std::copy_n(static_cast<const std::byte*>(array.data()), array.nbytes(), copy.bytes().begin());
  return copy;
}

}  // namespace

Tensor share(nb::handle array) {
  struct Shared : Buffer {
    Object owner;
  };
  const auto view = nb::cast<HostArray>(array, false);
  const auto dtype = dtype_of_array(view.dtype());
  if (!dtype) fail("no tensor holds an array of this type");
  const Layout layout{*dtype, Shape(std::span(view.shape_ptr(), view.ndim())),
                      Shape(std::span(view.stride_ptr(), view.ndim()))};
  auto* data = static_cast<std::byte*>(const_cast<void*>(view.data()));
  return Tensor::wrap(
      std::make_shared<Shared>(Shared{{data, layout.span_bytes()}, Object(nb::borrow(array))}),
      layout);
}

nb::object to_numpy(const Tensor& tensor) {
  if (tensor.dtype() == DType::BFloat16)
    fail("NumPy has no bfloat16; give the loader framework='torch' or 'jax'");
  using Owner = std::shared_ptr<Buffer>;
  const Owner& buffer = tensor.state()->storage->buffer;
  const nb::capsule owner(new Owner(buffer),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
  std::array<std::size_t, max_rank> shape{};
  std::ranges::copy(tensor.shape(), shape.begin());
  return nb::ndarray<nb::numpy>(buffer->address + tensor.layout().offset_bytes(), tensor.rank(),
                                shape.data(), owner, tensor.strides().begin(),
                                array_type(tensor.dtype()), nb::device::cpu::value)
      .cast();
}

nb::object to_string_object(std::string_view value, Content content) {
  if (content == Content::Bytes) return nb::bytes(value.data(), value.size());
  PyObject* text =
      PyUnicode_DecodeUTF8(value.data(), static_cast<Py_ssize_t>(value.size()), "surrogateescape");
  if (text == nullptr) throw nb::python_error();
  return nb::steal(text);
}

nb::dict to_dict(const Record& record) {
  nb::dict fields;
  for (const auto& [name, value] : record) {
    if (const Content content = record.content(name); is_string(content)) {
      fields[name.c_str()] = to_string_object(record.text(name), content);
      continue;
    }
    const nb::object array = to_numpy(value);
    fields[name.c_str()] = value.rank() == 0 ? array[nb::tuple()] : array;
  }
  return fields;
}

Fetched::Fetched(const nb::dict& fields) {
  record_.reserve(fields.size());
  for (const auto& [key, given] : fields) {
    auto name = nb::cast<std::string>(nb::str(key));
    const bool is_text = nb::isinstance<nb::str>(given);
    if ((is_text || nb::isinstance<nb::bytes>(given)) && name != "image" && name != "mask") {
      const auto bytes = nb::cast<nb::bytes>(
          is_text ? given.attr("encode")("utf-8", "surrogateescape") : nb::borrow(given));
      record_.add_text(std::move(name), {bytes.c_str(), bytes.size()},
                       is_text ? Content::Text : Content::Bytes);
      continue;
    }
    Tensor tensor = copy_if_plain(given);
    if (!tensor.defined()) {
      const nb::object value = call_python(nb::module_::import_("stoker._samples").attr("as_field"),
                                           nb::make_tuple(name, given));
      if (nb::isinstance<nb::str>(value)) {
        paths_.emplace_back(name, nb::cast<std::filesystem::path>(value));
      } else if (nb::bytes bytes; nb::try_cast(value, bytes, false)) {
        tensor = bytes_tensor({bytes.c_str(), bytes.size()});
      } else {
        tensor = copy_of(share(value));
      }
    }
    record_.add(std::move(name), tensor);
  }
}

Record Fetched::read_files() && {
  path_read_last = paths_.empty() ? "" : paths_[0].second;
  for (const auto& [name, path] : paths_) {
    const WithoutGil unlocked;
    record_[name] = bytes_tensor(read_file(path));
  }
  return std::move(record_);
}

const std::string& Fetched::last_path() { return path_read_last; }

}  // namespace stoker::python
