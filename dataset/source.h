#pragma once

#include <stoker/dataset/record.h>

#include <cstdint>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

namespace stoker {

/// Takes samples as a `Source` reads them, and writes each once, into its row of a batch.
class RowSink {
 public:
  virtual ~RowSink() = default;
  /// `value` holds the field's elements in row-major order, and is not needed after the call.
  virtual void put(std::size_t field, std::size_t row, const std::byte* value) = 0;
};

struct Schema {
  std::int64_t size = 0;
  std::vector<Field> fields;
  std::vector<std::string> classes;  // The name of each value of `label`, if there is one.
};

/// Samples with named fields of fixed shape: what a file format implements.
class Source {
 public:
  explicit Source(Schema schema) : schema_(std::move(schema)) {}
  virtual ~Source() = default;

  const Schema& schema() const { return schema_; }

  /// Puts every field of sample `indices[row]` into `sink`, for each row. The indices are in range.
  /// Several threads call this at once. It may return early once `stop` is requested.
  virtual void read(std::span<const std::int64_t> indices, RowSink& sink,
                    const std::stop_token& stop) const = 0;

 private:
  Schema schema_;
};

}  // namespace stoker
