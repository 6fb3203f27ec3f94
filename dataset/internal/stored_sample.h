#pragma once

#include <stoker/dataset/source.h>

namespace stoker {

/// One sample as its source holds it: image files are not decoded. It lives in scratch, and can be
/// read into again.
class StoredSample final : RowSink {
 public:
  struct Value {
    bool is_wanted = true;
    bool is_file = false;
    std::span<const std::byte> bytes = {};
    Shape shape = {};   // Unless it is a file.
    Tensor given = {};  // If the bytes are those of a user's tensor.
  };

  explicit StoredSample(const Source& source)
      : source_(source), values_(source.schema().fields.size()) {}

  /// Gives false if `stop` cut it short. Fields that are not wanted may stay empty.

  bool read(std::int64_t index, const std::stop_token& stop = {});

  Value& operator[](std::size_t field) { return values_[field]; }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

 private:
  bool wants(std::size_t field) const override { return values_[field].is_wanted; }

  void put(std::size_t field, std::size_t row, const std::byte* value) override;
  void put_tensor(std::size_t field, std::size_t row, const Field& expected,
                  const Tensor& value) override;
  void put_string(std::size_t field, std::size_t row, const Field& expected,
                  std::string_view value) override;
  std::byte* room_for_file(std::size_t field, std::size_t row, std::int64_t bytes) override;

  const Source& source_;
  std::vector<Value> values_;
};

}  // namespace stoker
