#include <stoker/device/internal/fail.h>
#include <stoker/train/schedule.h>

#include <cmath>
#include <numbers>

namespace stoker {

Schedule warmup_cosine(double warmup_share) {
  if (!(warmup_share >= 0 && warmup_share <= 1)) {
    fail("the warm-up share is {} and must be from 0 to 1", warmup_share);
  }
  return [warmup_share](std::int64_t step, std::int64_t steps) {
    const auto done = static_cast<double>(step);
    const auto total = static_cast<double>(steps);
    const double warmup = std::floor(warmup_share * total);
    if (done < warmup) return (done + 1) / warmup;
    return (1 + std::cos(std::numbers::pi * (done - warmup) / (total - warmup))) / 2;
  };
}

}  // namespace stoker
