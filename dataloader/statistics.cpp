#include <stoker/dataloader/statistics.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace stoker {

// A bucket is a time's leading four bits and their place, as in a small float.
void TimeHistogram::add(std::chrono::nanoseconds time) {
  const std::uint64_t count = std::max<std::int64_t>(time.count(), 0);
  const int dropped = std::max(std::bit_width(count) - 4, 0);
  ++counts_.at(8 * dropped + (count >> dropped));
}

double TimeHistogram::quantile(double share) const {
  const auto total = std::reduce(counts_.begin(), counts_.end());
  auto left = std::clamp<std::int64_t>(std::llround(std::ceil(share * static_cast<double>(total))),
                                       1, std::max<std::int64_t>(total, 1));
  for (int bucket = 0; bucket < std::ssize(counts_); ++bucket) {
    left -= counts_.at(bucket);
    if (left > 0) continue;
    const int dropped = std::max(bucket / 8 - 1, 0);
    return 1e-9 * std::ldexp(bucket - 8 * dropped + (dropped > 0 ? 0.5 : 0), dropped);
  }
  return 0;
}

double LoaderStatistics::busy_share() const {
  return seconds > 0 ? std::min(work_seconds / (seconds * std::max(workers, 1)), 1.0) : 0;
}

Bottleneck LoaderStatistics::bottleneck() const {
  // The wait for the first batch is there however quick the loader is.
  const double later = seconds - first_batch_seconds;
  const double waiting = batches > 1 ? (wait_seconds - first_batch_seconds) / later : 1;
  if (!(waiting > 0.05)) return Bottleneck::Consumer;
  if (workers > 0 && busy_share() < 0.5) {
    return waiting < 0.5 ? Bottleneck::Consumer : Bottleneck::HandOver;
  }
  return std::max({std::pair{read_seconds, Bottleneck::Reading},
                   {decode_seconds, Bottleneck::Decoding},
                   {transform_seconds, Bottleneck::Transforming},
                   {upload_seconds, Bottleneck::Uploading}})
      .second;
}

}  // namespace stoker
