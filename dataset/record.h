#pragma once

#include <stoker/tensor/tensor.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace stoker {

/// What a field's values stand for.
enum class Content : std::uint8_t {
  Numbers,
  List,   // Numbers whose first axis has a length of its own in each sample. Batches are padded.
  Text,   // UTF-8, as uint8 along one axis. A batch has a string for each sample.
  Bytes,  // The same, but no text.
  /// A time, as an int64 that counts these since 1970 began. The lowest stands for none.
  Microseconds,
  Nanoseconds,
};

constexpr bool is_string(Content content) {
  return content == Content::Text || content == Content::Bytes;
}
constexpr bool is_ragged(Content content) { return content == Content::List || is_string(content); }
constexpr bool is_time(Content content) { return content >= Content::Microseconds; }

/// One named part of every sample, such as `image` or `label`.
struct Field {
  /// In `shape`: the height or width of image files, which each have their own; or, among a
  /// loader's fields, any size that changes from batch to batch.
  static constexpr std::int64_t any = -1;

  std::string name;
  DType dtype = DType::Float32;
  Shape shape;  // Of one sample. In a dataset, the first size of a list or a string says nothing.
  Content content = Content::Numbers;

  static Field string(std::string name, Content content = Content::Text) {
    return {std::move(name), DType::UInt8, {0}, content};
  }

  bool varies() const { return shape.rank() > 0 && shape.back() == any; }
  /// An image is C x H x W. Anything else counts as one channel.
  int channels() const { return shape.rank() == 3 ? static_cast<int>(shape[0]) : 1; }
  /// Throws if it varies.
  std::int64_t bytes() const { return shape.count() * size_of(dtype); }
  bool operator==(const Field&) const = default;
};

/// "image uint8 [1, 28, 28]", "image uint8 [3, ?, ?]" or "caption text"
std::string to_string(const Field& field);

/// NumPy's name for the type of its values, or "text" or "bytes".
std::string type_name(const Field& field);

/// Tensors by name, in the order in which they were added.
class Record {
 public:
  using Entry = std::pair<std::string, Tensor>;

  Record() = default;
  Record(std::initializer_list<Entry> entries);

  /// Throws if the name is taken.
  void add(std::string name, Tensor value, Content content = Content::Numbers);
  void add_text(std::string name, std::string_view text, Content content = Content::Text);
  void reserve(std::size_t fields) { entries_.reserve(fields); }
  bool contains(std::string_view name) const;
  /// Throws, listing the names that there are, if this is not one.
  const Tensor& operator[](std::string_view name) const;
  Tensor& operator[](std::string_view name);

  /// `Text` or `Bytes` if it was added as that, and else `Numbers`.
  Content content(std::string_view name) const;
  /// Throws unless it is one of those.
  std::string_view text(std::string_view name) const;

  std::int64_t field_count() const { return std::ssize(entries_); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
  std::vector<std::pair<std::string, Content>> strings_;
};

/// Samples stacked along a first axis, field by field.
struct RecordBatch : Record {
  /// A field of text or bytes. It is none of the tensors, and stays on the host.
  struct Strings {
    std::string name;
    Content content;
    std::size_t place;  // Among all the fields.
    std::vector<std::string> values;
  };

  std::vector<std::int64_t> indices;  // Where each sample is in the dataset.
  std::vector<Strings> strings = {};

  /// Throws if there is no such field of text or bytes.
  const std::vector<std::string>& texts(std::string_view name) const;

  std::int64_t size() const { return std::ssize(indices); }
  /// With every field on `device`.
  RecordBatch to(Device device) const;
};

}  // namespace stoker
