#include <stoker/dataset/arrow/cells.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/values.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/kernels/convert.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

namespace stoker::arrow {

using Kind = Type::Kind;

// Metadata is a count of pairs, and then each key and each value after its length.
std::string_view metadata_value(const char* metadata, std::string_view key) {
  const auto number = [&] {
    std::int32_t value = 0;
    std::memcpy(&value, std::exchange(metadata, metadata + sizeof(value)), sizeof(value));
    return value;
  };
  const auto text = [&] {
    const auto length = number();
    return std::string_view(std::exchange(metadata, metadata + length), length);
  };
  for (auto pairs = metadata != nullptr ? number() : 0; pairs > 0; --pairs) {
    const bool is_wanted = text() == key;
    if (const auto value = text(); is_wanted) return value;
  }
  return {};
}

Type::Type(const ArrowSchema& schema)
    : name(schema.name != nullptr ? schema.name : ""), format(schema.format) {
  using enum DType;
  // Times of day and durations count their own unit.
  static const auto& numbers = *new std::map<std::string, DType>{
      {"b", Bool},    {"C", UInt8}, {"c", Int8},    {"S", UInt16},  {"s", Int16},
      {"I", UInt32},  {"i", Int32}, {"l", Int64},   {"e", Float16}, {"f", Float32},
      {"g", Float64}, {"L", Int64}, {"n", Float64}, {"tts", Int32}, {"ttm", Int32}};
  static const auto& others = *new std::map<std::string, std::pair<Kind, int>>{
      {"u", {Kind::Text, 4}},  {"U", {Kind::Text, 8}},  {"vu", {Kind::Text, 0}},
      {"z", {Kind::Bytes, 4}}, {"Z", {Kind::Bytes, 8}}, {"vz", {Kind::Bytes, 0}},
      {"+l", {Kind::List, 4}}, {"+L", {Kind::List, 8}}, {"+s", {Kind::Struct, 0}}};
  if (numbers.contains(format) || (format.starts_with('t') && !format.starts_with("ti"))) {
    kind = schema.dictionary != nullptr ? Kind::Dictionary : Kind::Number;
    dtype = numbers.contains(format) ? numbers.at(format) : Int64;
    if (format.starts_with("td") || format.starts_with("ts")) {
      content = format[2] == 'n' ? Content::Nanoseconds : Content::Microseconds;
      ticks = format[2] == 'D'   ? 86'400'000'000
              : format[2] == 's' ? 1'000'000
              : format[2] == 'm' ? 1000
                                 : 1;
    }
  } else if (const auto parts = split_trimmed(format, ',');
             format.starts_with("d:") && parts.size() > 1 && parts.back() != "256") {
    kind = Kind::Number;
    dtype = Float64;
    decimal_scale = std::stoi(parts[1]);
    decimal_bytes = parts.size() > 2 ? std::stoi(parts[2]) / 8 : 16;
  } else if (others.contains(format)) {
    std::tie(kind, offset_bytes) = others.at(format);
  } else if (format.starts_with("+w:") || (format.starts_with("w:") && format != "w:0")) {
    kind = format[0] == '+' ? Kind::List : Kind::Bytes;
    fixed_size = std::stoll(format.substr(format.find(':') + 1));
  }
  if (schema.dictionary != nullptr) children.emplace_back(*schema.dictionary);
  for (std::int64_t i = 0; i < schema.n_children; ++i) children.emplace_back(*schema.children[i]);
  if (metadata_value(schema.metadata, "ARROW:extension:name") == "arrow.fixed_shape_tensor") {
    const auto json =
        nlohmann::json::parse(metadata_value(schema.metadata, "ARROW:extension:metadata"));
    tensor_shape = Shape(json.at("shape").get<std::vector<std::int64_t>>());
    if (!std::ranges::is_sorted(json.value("permutation", std::vector<int>())) ||
        tensor_shape->count() != fixed_size) {
      kind = Kind::Other;
      format = "permuted tensor";
    }
  }
}

bool Type::is_numeric() const {
  if (kind == Kind::List) return children[0].is_numeric();
  return (kind == Kind::Dictionary ? children[0].kind : kind) == Kind::Number;
}

bool Type::holds_files() const {
  return kind == Kind::Bytes || (kind == Kind::Struct && children.size() == 2 &&
                                 children[0].name == "bytes" && children[1].name == "path");
}

bool Type::holds_text() const {
  return kind == Kind::Dictionary ? children[0].holds_text() : kind == Kind::Text;
}

const Type& Type::element() const { return kind == Kind::Number ? *this : children[0].element(); }

std::string Type::describe() const {
  if (kind == Kind::List) return "list of " + children[0].describe();
  if (kind == Kind::Dictionary) return "dictionary of " + children[0].describe();
  if (kind != Kind::Other)
    return kind == Kind::Text     ? "text"
           : kind == Kind::Bytes  ? "bytes"
           : kind == Kind::Struct ? "struct"
                                  : to_string(dtype);
  constexpr std::array names{std::pair{"+m", "map"},       std::pair{"+u", "union"},
                             std::pair{"ti", "interval"},  std::pair{"d:", "decimal256"},
                             std::pair{"+v", "list view"}, std::pair{"+r", "run-end encoded"}};
  const auto* found =
      std::ranges::find(names, format.substr(0, 2), &std::pair<const char*, const char*>::first);
  return found != names.end() ? found->second : format;
}

bool Cell::is_null() const { return is_unset() || resolved().is_unset(); }

bool Cell::is_unset() const {
  // An array of Arrow's type for nothing but nulls has no buffers.
  return array_->null_count != 0 &&
         (type_->format == "n" || (array_->buffers[0] != nullptr && !bit(0)));
}

Cell Cell::resolved() const {
  if (type_->kind != Kind::Dictionary || is_unset()) return *this;
  const auto index = visit_dtype(
      type_->dtype, [&]<class T>(T) { return kernels::convert<std::int64_t>(buffer<T>(1)[at_]); });
  return {type_->children[0], *array_->dictionary, index};
}

Cell Cell::required() const {
  const Cell value = resolved();
  if (value.is_unset()) fail("it is null");
  return value;
}

std::pair<std::int64_t, std::int64_t> Cell::extent() const {
  const auto between = [](const auto* offsets) {
    return std::pair<std::int64_t, std::int64_t>(offsets[0], offsets[1] - offsets[0]);
  };
  if (type_->offset_bytes == 0) return {at_ * type_->fixed_size, type_->fixed_size};
  return type_->offset_bytes == 4 ? between(buffer<std::int32_t>(1) + at_)
                                  : between(buffer<std::int64_t>(1) + at_);
}

std::string_view Cell::text() const {
  const Cell value = required();
  if (value.type_->offset_bytes != 0 || value.type_->fixed_size != 0) {
    const auto [first, count] = value.extent();
    return {value.buffer<char>(value.type_->fixed_size != 0 ? 1 : 2) + first,
            static_cast<std::size_t>(count)};
  }
  // A view is a length and then up to 12 bytes, or else a prefix, a buffer and an offset.
  const auto* view = value.buffer<std::int32_t>(1) + 4 * value.at_;
  return {view[0] <= 12 ? reinterpret_cast<const char*>(view + 1)
                        : value.buffer<char>(2 + view[2]) + view[3],
          static_cast<std::size_t>(view[0])};
}

std::pair<std::string_view, bool> Cell::file() const {
  if (type_->kind != Kind::Struct) return {text(), true};
  const bool has_bytes = !required().member(0).is_null();
  return {member(has_bytes ? 0 : 1).text(), has_bytes};
}

Shape Cell::shape() const {
  if (type_->tensor_shape) return *type_->tensor_shape;
  Shape shape;
  Cell cell = *this;
  bool has_items = true;
  for (const Type* level = type_; level->kind == Kind::List; level = level->children.data()) {
    const auto [first, count] =
        has_items ? cell.required().extent() : std::pair(0L, level->fixed_size);
    shape.push_back(count);
    has_items &= count > 0;
    if (has_items) cell = cell.item(first);
  }
  return shape;
}

const std::byte* Cell::in_place(const Shape& wanted) const {
  const Shape shape = as_stored(wanted);
  Cell cell = *this;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool is_regular =
        axis == 0 ? !is_null() : cell.type_->offset_bytes == 0 && cell.array_->null_count == 0;
    if (!is_regular || shape[axis] == 0 || cell.extent().second != shape[axis]) return nullptr;
    cell = cell.item(cell.extent().first);
  }
  const Type& type = *cell.type_;
  if (type.kind != Kind::Number || type.dtype == DType::Bool || cell.array_->null_count != 0 ||
      type.ticks != 1 || type.decimal_bytes != 0 || type.format[0] == 'L')
    return nullptr;
  return cell.buffer<std::byte>(1) + cell.at_ * size_of(type.dtype);
}

void Cell::copy_to(std::byte* target, const Shape& shape, DType dtype) const {
  copy_from(0, target, as_stored(shape), dtype);
}

bool Cell::has_null_elements() const {
  if (type_->kind != Kind::List) return array_->null_count > 0;
  return item(0).has_null_elements();
}

void Cell::copy_number(std::byte* target) const {
  const auto store = [&](auto value) { std::memcpy(target, &value, sizeof(value)); };
  const auto stored = [&]<class T>(T value) {
    std::memcpy(&value, buffer<std::byte>(1) + at_ * sizeof(T), sizeof(T));
    return value;
  };
  if (type_->dtype == DType::Bool) return store(bit(1));
  if (const int bytes = type_->decimal_bytes; bytes != 0) {
    const long double whole = bytes == 16  ? stored(__int128_t{})
                              : bytes == 8 ? stored(std::int64_t{})
                                           : stored(std::int32_t{});
    return store(static_cast<double>(whole / std::pow(10.0L, type_->decimal_scale)));
  }
  if (type_->dtype != DType::Int64)
    return visit_dtype(type_->dtype, [&](auto zero) { store(stored(zero)); });
  std::int64_t value = type_->format == "tdD" ? stored(std::int32_t{}) : stored(std::int64_t{});
  if ((type_->format[0] == 'L' && value < 0) || __builtin_mul_overflow(value, type_->ticks, &value))
    fail("its value is beyond an int64");
  store(value);
}

std::byte* Cell::copy_from(int axis, std::byte* target, const Shape& shape, DType dtype) const {
  if (type_->kind == Kind::List) {
    const auto [first, count] = required().extent();
    if (count != shape[axis]) fail("its lists have {} and {} items", shape[axis], count);
    for (std::int64_t i = 0; i < count; ++i)
      target = item(first + i).copy_from(axis + 1, target, shape, dtype);
    return target;
  }
  if (is_null()) {
    copy_missing(target, dtype, type_->element().content);
    return target + size_of(dtype);
  }
  resolved().copy_number(target);
  if (const DType own = type_->element().dtype; own != dtype) {
    const double wide = widened(target, own);
    std::memcpy(target, &wide, sizeof(wide));
  }
  return target + size_of(dtype);
}

}  // namespace stoker::arrow
