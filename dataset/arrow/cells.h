#pragma once

#include <stoker/dataset/arrow/interface.h>
#include <stoker/device/layout.h>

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
  /// Of a numeric type.
  DType element_type() const;

  std::string name;
  std::string format;
  Kind kind = Kind::Other;
  DType dtype = DType::Int64;  // Of a number, or of a dictionary's indices.
  int offset_bytes = 0;        // 4 or 8; or 0 for a list of `fixed_size`, or for views of text.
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

  /// These throw if it is null.
  std::string_view text() const;
  /// A file's bytes, or else its path.
  std::pair<std::string_view, bool> file() const;

  /// Of a numeric type. That of nested lists goes by their first items.
  Shape shape() const;
  /// Where the elements lie in the array, if they do so just as in a tensor of this shape.
  const std::byte* in_place(const Shape& wanted) const;
  /// Throws unless the lists have this shape.
  void copy_to(std::byte* target, const Shape& shape) const;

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
  std::byte* copy_from(int axis, std::byte* target, const Shape& shape) const;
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

}  // namespace stoker::arrow
