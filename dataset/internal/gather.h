#pragma once

#include <stoker/dataset/source.h>

namespace stoker {

/// Puts a field whose value in sample i lies at `first + i * stride`.
inline void put_rows(RowSink& sink, std::size_t field, const void* first, std::int64_t stride,
                     std::span<const std::int64_t> indices) {
  const auto* start = static_cast<const std::byte*>(first);
  if (indices.size() == 1) return sink.put(field, 0, start + indices[0] * stride);
  const auto values = std::make_unique_for_overwrite<const std::byte*[]>(indices.size());
  for (std::size_t row = 0; row < indices.size(); ++row)
    values[row] = start + indices[row] * stride;
  sink.put_all(field, {values.get(), indices.size()});
}

}  // namespace stoker
