#pragma once

#include <stoker/dataset/transform.h>
#include <stoker/device/device.h>

#include <cstdint>
#include <optional>

namespace stoker {

struct LoaderOptions {
  std::int64_t batch_size = 32;
  /// A new order for each epoch, given by `seed` and the epoch's number alone.
  bool shuffle = false;
  std::uint64_t seed = 0;
  /// Leaves out a last batch that is short.
  bool drop_last = false;
  /// Threads that make batches; with 0, the caller's does. By default, the CPU budget, up to 16.
  /// No batch depends on it.
  std::optional<int> workers = std::nullopt;
  // These three are for datasets of named fields, with no batcher of your own.
  Transforms transform = {};
  Device device = {};
  /// The most memory for batches that are made ahead. One is always allowed.
  std::int64_t prefetch_bytes = 256 << 20;
};

/// Totals since the loader was made.
struct LoaderStatistics {
  std::int64_t batches = 0;
  std::int64_t samples = 0;
  double work_seconds = 0;  // Spent making those batches, summed over the workers.
  double wait_seconds = 0;  // Spent by the consumer waiting for them.
};

}  // namespace stoker
