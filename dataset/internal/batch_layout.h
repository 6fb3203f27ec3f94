#pragma once

#include <stoker/dataset/internal/normalizer.h>
#include <stoker/dataset/source.h>

#include <optional>

namespace stoker {

/// Lays all fields of a batch in one buffer, so that it takes one allocation and one upload.
class BatchLayout {
 public:
  /// With a `normalizer`, its field is normalised as it is written.
  explicit BatchLayout(std::vector<Field> fields, std::optional<Normalizer> normalizer = {});

  std::int64_t bytes(std::int64_t rows) const { return offset_of(fields_.size(), rows); }
  /// `buffer` is host memory.
  void fill(Buffer& buffer, const Source& source, std::span<const std::int64_t> indices,
            const std::stop_token& stop) const;
  RecordBatch view(const std::shared_ptr<Buffer>& buffer, Device device,
                   std::span<const std::int64_t> indices) const;

 private:
  std::int64_t offset_of(std::size_t field, std::int64_t rows) const;

  std::vector<Field> fields_;  // As they are delivered.
  std::optional<Normalizer> normalizer_;
};

}  // namespace stoker
