#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <vector>

namespace stoker {

/// Counts times in buckets that are at most an eighth wide.
class TimeHistogram {
 public:
  void add(std::chrono::nanoseconds time);
  /// The seconds that this share of the times, from 0 to 1, do not pass.
  double quantile(double share) const;

 private:
  std::array<std::int64_t, 512> counts_{};
};

/// What limits the rate.
enum class Bottleneck : std::uint8_t {
  Consumer,  // The loader keeps up.
  HandOver,  // The workers idle, and yet the consumer waits.
  Reading,
  Decoding,
  Transforming,
  Uploading,
};

/// What one dataset of a mixture has given.
struct MixedCount {
  std::int64_t samples = 0;
  std::int64_t tokens = 0;  // If it is mixed by them.
  double share = 0;         // Of the tokens if so, and else of the samples.
};

/// Totals over the batches that a loader has delivered.
struct LoaderStatistics {
  int workers = 0;  // At present.
  std::int64_t batches = 0;
  std::int64_t samples = 0;
  std::int64_t skipped = 0;
  std::vector<MixedCount> mixed;  // For each dataset of a mixture.
  std::int64_t bytes = 0;         // Of their tensors, for batches of named fields.
  std::int64_t bytes_read = 0;    // Of image and token files.

  double seconds = 0;              // Within passes.
  double first_batch_seconds = 0;  // From the start of the first pass.
  double wait_seconds = 0;         // Spent by the consumer waiting.
  TimeHistogram waits;             // For each batch.

  /// Spent making batches, summed over the workers; then the parts of that. Reading includes your
  /// own `get` and batcher, and copying and normalising samples of one shape.
  double work_seconds = 0;
  double read_seconds = 0;
  double decode_seconds = 0;
  double transform_seconds = 0;
  double upload_seconds = 0;

  std::int64_t cache_hits = 0;
  std::int64_t cache_bytes = 0;
  bool cache_is_full = false;
  std::int64_t resident_bytes = 0;  // What the dataset takes on the device, if it is kept there.

  /// The share of the workers' time that went into batches.
  double busy_share() const;
  Bottleneck bottleneck() const;
};

}  // namespace stoker
