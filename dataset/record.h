#pragma once

#include <stoker/tensor/tensor.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace stoker {

/// One named part of every sample, such as `image` or `label`.
struct Field {
  /// In `shape`: the height or width of image files, which each have their own; or, among a
  /// loader's fields, any size that changes from batch to batch.
  static constexpr std::int64_t any = -1;

  std::string name;
  DType dtype = DType::Float32;
  Shape shape;  // Of one sample.

  bool varies() const { return shape.rank() > 0 && shape.back() == any; }
  /// An image is C x H x W. Anything else counts as one channel.
  int channels() const { return shape.rank() == 3 ? static_cast<int>(shape[0]) : 1; }
  /// Throws if it varies.
  std::int64_t bytes() const { return shape.count() * size_of(dtype); }
  bool operator==(const Field&) const = default;
};

/// "image uint8 [1, 28, 28]", or "image uint8 [3, ?, ?]"
std::string to_string(const Field& field);

/// Tensors by name, in the order in which they were added.
class Record {
 public:
  using Entry = std::pair<std::string, Tensor>;

  Record() = default;
  Record(std::initializer_list<Entry> entries);

  /// Throws if the name is taken.
  void add(std::string name, Tensor value);
  void reserve(std::size_t fields) { entries_.reserve(fields); }
  bool contains(std::string_view name) const;
  /// Throws, listing the names that there are, if this is not one.
  const Tensor& operator[](std::string_view name) const;
  Tensor& operator[](std::string_view name);

  std::int64_t field_count() const { return std::ssize(entries_); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

/// Samples stacked along a first axis, field by field.
struct RecordBatch : Record {
  std::vector<std::int64_t> indices;  // Where each sample is in the dataset.

  std::int64_t size() const { return std::ssize(indices); }
  /// With every field on `device`.
  RecordBatch to(Device device) const;
};

}  // namespace stoker
