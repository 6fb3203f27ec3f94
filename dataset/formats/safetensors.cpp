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

Tensor parse_tensor(const std::string& name, const json& entry, std::string_view data) {
  const std::string type = entry.at("dtype");
  const auto* found = std::ranges::find(type_names, type);
  if (found == type_names.end()) fail("'{}' has the unsupported type {}", name, type);
  const auto dtype = static_cast<DType>(found - type_names.begin());
  const Shape shape(entry.at("shape").get<std::vector<std::int64_t>>());
  const std::array<std::int64_t, 2> range = entry.at("data_offsets");
  if (range[0] < 0 || range[1] < range[0] ||
      range[1] - range[0] != shape.count() * size_of(dtype)) {
    fail("the bytes of '{}' do not match its shape {}", name, shape);
  }
  if (range[1] > std::ssize(data)) fail("it is cut short inside '{}'", name);
  // Bytes other than 0 and 1 are no bools until they are converted.
  const Tensor tensor = empty(shape, dtype == DType::Bool ? DType::UInt8 : dtype);
  std::memcpy(tensor.bytes().data(), data.data() + range[0], range[1] - range[0]);
  return tensor.to(dtype);
}

Record parse(std::string_view content) {
  constexpr std::uint64_t most_header_bytes = 100'000'000;  // The format's own limit.
  std::uint64_t header_bytes = 0;
  if (content.size() < sizeof(header_bytes)) fail("it is too short for a header");
  std::memcpy(&header_bytes, content.data(), sizeof(header_bytes));
  content.remove_prefix(sizeof(header_bytes));
  if (header_bytes > std::min(content.size(), most_header_bytes)) fail("its header does not fit");
  const json header = json::parse(content.substr(0, header_bytes));
  content.remove_prefix(header_bytes);
  if (!header.is_object()) fail("its header is not a JSON object");
  Record tensors;
  std::int64_t total = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    const Tensor tensor = parse_tensor(name, entry, content);
    total += tensor.layout().span_bytes();
    if (total > std::ssize(content)) fail("its tensors overlap");
    tensors.add(name, tensor);
  }
  return tensors;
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

Record load_safetensors(const std::filesystem::path& path) {
  const std::string content = read_file(path);
  try {
    return parse(content);
  } catch (const Error& error) {
    fail("{} is not a valid safetensors file: {}", path, error.what());
  } catch (const json::exception&) {
    fail("{} is not a valid safetensors file: its header is malformed", path);
  }
}

}  // namespace stoker
