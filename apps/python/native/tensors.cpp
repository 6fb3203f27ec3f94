#include <stoker/device/internal/fail.h>

#include "samples.h"

#include <dlpack/dlpack.h>

namespace stoker::python {
namespace {

using namespace nb::literals;

/// As DLPack 1 lays it out, which Debian 12's header is too old for. NumPy takes the older form as
/// read-only.
struct Versioned {
  std::uint32_t major = 1, minor = 0;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags = 0;
  DLTensor tensor;
};

Versioned* with_version(DLManagedTensor* plain) {
  const auto release = [](Versioned* self) {
    auto* inner = static_cast<DLManagedTensor*>(self->context);
    inner->deleter(inner);
    delete self;
  };
  return new Versioned{.context = plain, .deleter = release, .tensor = plain->dl_tensor};
}

/// A consumer renames the capsule, and then it is the one to call the deleter.
template <class Managed>
nb::object capsule_for(Managed* managed) {
  static constexpr const char* name =
      std::same_as<Managed, Versioned> ? "dltensor_versioned" : "dltensor";
  return nb::steal(PyCapsule_New(managed, name, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, name) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, name));
    unused->deleter(unused);
  }));
}

std::pair<int, int> dlpack_device(const Tensor& tensor) {
  const auto place = tensor.device().backend().dlpack_device();
  if (!place) fail("other frameworks cannot use the memory of {}", tensor.device());
  return {place->type, place->number};
}

nb::object export_capsule(const Tensor& tensor, std::optional<std::intptr_t> stream,
                          std::optional<std::pair<int, int>> max_version,
                          std::optional<std::pair<int, int>> device, std::optional<bool> copy) {
  const bool to_host = device && device->first == kDLCPU && !tensor.device().is_cpu();
  if (to_host ? copy == false : device && device != dlpack_device(tensor)) {
    throw nb::buffer_error("the tensor is on another device");
  }
  // None is the default stream. With -1 the consumer does not say which it will use.
  const auto number = stream.value_or(1);
  const ForeignStream foreign = number >= 0 ? ForeignStream(number) : std::nullopt;
  const auto make = [&] {
    return to_dlpack(to_host        ? tensor.to(Device())
                     : copy == true ? tensor.clone()
                                    : tensor,
                     foreign);
  };
  DLManagedTensor* managed = tensor.device().is_cpu() ? make() : without_gil(make);
  return max_version && max_version->first >= 1 ? capsule_for(with_version(managed))
                                                : capsule_for(managed);
}

}  // namespace

void bind_tensors(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor", "Memory of Stoker's, for any framework's `from_dlpack`.")
      .def("__dlpack__", export_capsule, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device)
      .def(
          "numpy",
          [](const Tensor& tensor) {
            return to_numpy(without_gil([&] { return tensor.to(Device()); }));
          },
          "As a NumPy array, which is a copy only if the tensor is on a GPU.")
      .def_prop_ro(
          "shape",
          [](const Tensor& tensor) {
            return nb::tuple(nb::cast(std::vector(tensor.shape().begin(), tensor.shape().end())));
          })
      .def_prop_ro("dtype", [](const Tensor& tensor) { return to_string(tensor.dtype()); })
      .def_prop_ro("device", [](const Tensor& tensor) { return to_string(tensor.device()); })
      .def("__repr__", [](const Tensor& tensor) { return to_string(tensor); }, Unlocked());
}

}  // namespace stoker::python
