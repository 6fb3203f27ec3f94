#pragma once

#include <stoker/dataset/arrow/interface.h>
#include <stoker/dataset/record.h>

#include <optional>
#include <string>
#include <vector>

namespace stoker::arrow {

/// A column's type, as far as Stoker tells types apart.
struct Type {
  enum class Kind : std::uint8_t { Other, Number, Text, Bytes, List, Struct, Dictionary };

  explicit Type(const ArrowSchema& schema);

  /// Numbers, under any lists and dictionaries.
  bool is_numeric() const;
  /// Bytes, or Hugging Face's struct of `bytes` and `path`.
  bool holds_files() const;
  bool holds_text() const;
  /// Of a numeric type: the numbers under its lists and dictionaries.
  const Type& element() const;
  /// For people, as in "list of text".
  std::string describe() const;

  std::string name;
  std::string format;
  Kind kind = Kind::Other;
  DType dtype = DType::Int64;          // Of a number, or of a dictionary's indices.
  Content content = Content::Numbers;  // Or else the unit of a time, which is so many of its own:
  std::int64_t ticks = 1;
  int decimal_bytes = 0;  // Of a decimal, which becomes a float64.
  int decimal_scale = 0;
  int offset_bytes = 0;  // 4 or 8; or 0 for a list of `fixed_size`, or for views of text.
  std::int64_t fixed_size = 0;
  std::optional<Shape> tensor_shape;  // If a list of fixed size stands for a tensor.
  std::vector<Type> children;         // A dictionary has its values here.
};

/// One value of an array.
class Cell {
 public:
  Cell(const Type& type, const ArrowArray& array, std::int64_t index)
      : type_(&type), array_(&array), at_(array.offset + index) {}

  bool is_null() const;
  Cell member(std::size_t number) const {
    return {type_->children[number], *array_->children[number], at_};
  }

  void prefetch_text() const { __builtin_prefetch(buffer<char>(1) + at_ * type_->offset_bytes); }

  /// These throw if it is null.
  std::string_view text() const;
  /// A file's bytes and true, or else its path.
  std::pair<std::string_view, bool> file() const;

  /// Of a numeric type. That of nested lists goes by their first items.
  Shape shape() const;
  /// Where the elements lie in the array, if they do so just as in a tensor of this shape.
  const std::byte* in_place(const Shape& wanted) const;
  /// Throws unless the lists have this shape. `dtype` is the elements' own, or float64.
  void copy_to(std::byte* target, const Shape& shape, DType dtype) const;
  /// The number of items of a list.
  std::int64_t length() const { return is_null() ? 0 : extent().second; }
  /// Whether any of its array's lists has a null among its numbers.
  bool has_null_elements() const;

 private:
  template <class T>
  const T* buffer(int number) const {
    return static_cast<const T*>(array_->buffers[number]);
  }
  bool bit(int number) const { return (buffer<std::uint8_t>(number)[at_ / 8] >> at_ % 8 & 1) != 0; }
  bool is_unset() const;
  Shape as_stored(const Shape& shape) const {
    return type_->tensor_shape ? Shape{shape.count()} : shape;
  }
  /// Gives the end of what it wrote.
  std::byte* copy_from(int axis, std::byte* target, const Shape& shape, DType dtype) const;
  /// Of one that is not null, in its type's `dtype`.
  void copy_number(std::byte* target) const;
  /// The value that a dictionary's index stands for, or else this.
  Cell resolved() const;
  Cell required() const;
  /// The first item of a list or byte of a text, and their number.
  std::pair<std::int64_t, std::int64_t> extent() const;
  Cell item(std::int64_t index) const { return {type_->children[0], *array_->children[0], index}; }

  const Type* type_;
  const ArrowArray* array_;
  std::int64_t at_;
};

/// What a schema's metadata has under `key`, or nothing.
std::string_view metadata_value(const char* metadata, std::string_view key);

}  // namespace stoker::arrow
