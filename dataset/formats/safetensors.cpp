#include <stoker/dataset/formats/documents.h>
#include <stoker/dataset/formats/stored_array.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/safetensors.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cstring>

namespace stoker {
namespace {

using nlohmann::json;

/// In the order of `DType`.
constexpr std::array<std::string_view, dtype_count> type_names{
    "BOOL", "U8", "I8", "U16", "I16", "U32", "I32", "I64", "F16", "BF16", "F32", "F64"};

StoredArray array_in(const BlobPtr& blob, std::int64_t start, const std::string& name,
                     const json& entry) {
  const std::string type_name = entry.at("dtype");
  const auto* found = std::ranges::find(type_names, type_name);
  if (found == type_names.end() && type_name != "U64")
    return {name, blob, start, {.bytes = 0, .unheld = type_name}};
  const auto type = type_name == "U64"
                        ? StoredType::named("u8")
                        : StoredType::of(static_cast<DType>(found - type_names.begin()));
  const auto sizes = [&](const char* key) {
    if (!std::ranges::all_of(entry.at(key), &json::is_number_unsigned))
      fail("the {} of '{}' are no sizes", key, name);
    return entry[key].get<std::vector<std::int64_t>>();
  };
  const Shape shape(sizes("shape"));
  const auto range = sizes("data_offsets");
  if (range.size() != 2 || range[0] < 0 || range[1] < range[0] ||
      range[1] - range[0] != shape.count() * type.bytes) {
    fail("the bytes of '{}' do not match its shape {}", name, shape);
  }
  if (range[1] > blob->size() - start) fail("it is cut short inside '{}'", name);
  return StoredArray::dense(name, blob, start + range[0], type, shape);
}

std::vector<StoredArray> parse(const BlobPtr& blob) {
  constexpr std::int64_t most_header_bytes = 100'000'000;  // The format's own limit.
  constexpr std::int64_t prefix = sizeof(std::int64_t);
  if (blob->size() < prefix) fail("it is too short for a header");
  const auto length = value_at<std::int64_t>(blob->head(prefix));
  if (length < 0 || length > std::min(blob->size() - prefix, most_header_bytes))
    fail("its header does not fit");
  const std::string text = blob->read(prefix, length);
  const json header = json::parse(is_nested_too_deeply(text) ? "" : text);
  if (!header.is_object()) fail("its header is not a JSON object");
  std::vector<StoredArray> arrays;
  std::int64_t end = prefix + length;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    end += arrays.emplace_back(array_in(blob, prefix + length, name, entry)).reach(0);
    if (end > blob->size()) fail("its tensors overlap");
  }
  return arrays;
}

}  // namespace

void save_safetensors(const std::filesystem::path& path, const Record& tensors) {
  // Wide types first, so that every tensor is aligned.
  std::vector<Record::Entry> entries(tensors.begin(), tensors.end());
  std::ranges::stable_sort(entries, std::greater{},
                           [](const auto& entry) { return size_of(entry.second.dtype()); });
  json header = json::object();
  std::int64_t offset = 0;
  for (const auto& [name, tensor] : entries) {
    const auto end = offset + tensor.count() * size_of(tensor.dtype());
    header[name] = {{"dtype", type_names.at(static_cast<std::size_t>(tensor.dtype()))},
                    {"shape", std::vector(tensor.shape().begin(), tensor.shape().end())},
                    {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump();
  text.resize(round_up(std::ssize(text), 8), ' ');
  const std::uint64_t header_bytes = text.size();

  AtomicFile file(path);
  file.write(std::as_bytes(std::span(&header_bytes, 1)));
  file.write(text);
  for (const auto& [name, tensor] : entries) {
    file.write(tensor.detach().to(Device()).contiguous().bytes());
  }
  file.commit();
}

std::vector<StoredArray> safetensors_arrays(const BlobPtr& blob) {
  try {
    return parse(blob);
  } catch (const Error& error) {
    fail("{} is not a valid safetensors file: {}", blob->name(), error.what());
  } catch (const json::exception&) {
    fail("{} is not a valid safetensors file: its header is malformed", blob->name());
  }
}

Record load_safetensors(const std::filesystem::path& path) {
  Record tensors;
  std::string values;
  for (const StoredArray& array : safetensors_arrays(file_blob(path))) {
    if (!array.type.unheld.empty())
      fail("{}: '{}' has the unsupported type {}", path, array.name, array.type.unheld);
    const Tensor tensor = empty(array.shape, array.type.dtype);
    array.blob->read(array.offset, tensor.bytes());
    if (!array.is_plain(0)) {
      array.unpack(reinterpret_cast<const char*>(tensor.bytes().data()), 0, values);
      std::ranges::copy(bytes_of(values), tensor.bytes().begin());
    }
    tensors.add(array.name, tensor);
  }
  return tensors;
}

}  // namespace stoker
