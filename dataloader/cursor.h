#pragma once

#include <cstdint>
#include <vector>

namespace stoker::detail {

/// A place between two steps. It is the same on every rank, and means the same on any number.
struct Cursor {
  std::int64_t epoch = 0;
  std::int64_t step = 0;  // Those that were taken in this epoch.
  /// In the epoch's order. With `groups`, it is the start of a window, of whose batches that many
  /// were taken.
  std::int64_t position = 0;
  std::int64_t groups = 0;
  std::int64_t order_hash = 0;
  /// Of the lengths that the window was grouped by, and the places in it of the samples that could
  /// not be measured. With these, it is grouped alike after those samples were mended.
  std::int64_t lengths_hash = 0;
  std::vector<std::int64_t> unmeasured = {};

  bool operator==(const Cursor&) const = default;
};

}  // namespace stoker::detail
