#include <stoker/dataset/formats/documents.h>
#include <stoker/device/internal/fail.h>

#include <nlohmann/json.hpp>

#include <format>

namespace stoker {
namespace {

using Document = nlohmann::json;

/// The library's MessagePack reader recurses without a limit.
struct DepthGuard : nlohmann::detail::json_sax_acceptor<Document> {
  bool start_object(std::size_t /*size*/) { return ++depth <= most_nesting; }
  bool start_array(std::size_t /*size*/) { return ++depth <= most_nesting; }
  bool end_object() { return --depth >= 0; }
  bool end_array() { return --depth >= 0; }

  int depth = 0;
};

/// Numbers in lists that are as regular as a tensor.
struct Grid {
  Shape shape;
  std::vector<std::int64_t> wholes;
  std::vector<double> reals;
  bool has_fractions = false;

  bool add(const Document& value, int axis) {
    if (value.is_array()) {
      if (axis == shape.rank() && reals.empty() && axis + 2 < max_rank)
        shape.push_back(static_cast<std::int64_t>(value.size()));
      return axis < shape.rank() && shape[axis] == static_cast<std::int64_t>(value.size()) &&
             std::ranges::all_of(value, [&](const Document& item) { return add(item, axis + 1); });
    }
    if (!value.is_number() || axis != shape.rank()) return false;
    const bool is_whole = value.is_number_integer() &&
                          (!value.is_number_unsigned() || value.get<std::uint64_t>() <= INT64_MAX);
    has_fractions |= !is_whole;
    wholes.push_back(is_whole ? value.get<std::int64_t>() : 0);
    reals.push_back(value.get<double>());
    return true;
  }
};

void flatten(const Document& value, const std::string& name, const RecordDecoder::Take& take) {
  constexpr std::size_t longest_tuple = 64;
  constexpr std::size_t longest_name = 1024;
  if (value.is_null() || value.empty() || name.size() > longest_name) return;
  if (value.is_string())
    return take(NamedValue::string(name, value.get_ref<const std::string&>(), Content::Bytes));
  if (value.is_binary())
    return take(NamedValue::string(name, text_of(std::as_bytes(std::span(value.get_binary()))),
                                   Content::Bytes));
  if (value.is_boolean())
    return take(NamedValue::numbers(name, std::span(&value.get_ref<const bool&>(), 1), {}));
  if (Grid grid; grid.add(value, 0)) {
    return take(grid.has_fractions
                    ? NamedValue::numbers<double>(name, grid.reals, grid.shape)
                    : NamedValue::numbers<std::int64_t>(name, grid.wholes, grid.shape));
  }
  if (value.is_array() && value.size() > longest_tuple)
    return take({.name = name, .unheld = "a long list that is not all numbers"});
  for (const auto& [key, member] : value.items())
    flatten(member, std::format("{}.{}", name, key), take);
}

}  // namespace

bool is_nested_too_deeply(std::string_view json) {
  if (std::ranges::count_if(json, [](char c) { return c == '[' || c == '{'; }) <= most_nesting)
    return false;
  int depth = 0;
  bool is_in_string = false;
  for (std::size_t i = 0; i < json.size() && depth <= most_nesting;
       i += is_in_string && json[i] == '\\' ? 2 : 1) {
    is_in_string ^= json[i] == '"';
    if (!is_in_string)
      depth += json[i] == '[' || json[i] == '{' ? 1 : json[i] == ']' || json[i] == '}' ? -1 : 0;
  }
  return depth > most_nesting;
}

void decode_json(std::string_view text, const std::string& name, const RecordDecoder::Take& take) {
  const auto document = Document::parse(is_nested_too_deeply(text) ? "" : text, nullptr, false);
  if (document.is_discarded())
    fail("its '{}' is no JSON, or is nested more than {} deep", name, most_nesting);
  flatten(document, name, take);
}

void decode_message_pack(std::string_view bytes, const std::string& name,
                         const RecordDecoder::Take& take) {
  DepthGuard guard;
  if (!Document::sax_parse(bytes, &guard, Document::input_format_t::msgpack)) {
    fail("its '{}' is no MessagePack with text for keys, or is nested more than {} deep", name,
         most_nesting);
  }
  flatten(Document::from_msgpack(bytes), name, take);
}

}  // namespace stoker
