#pragma once

#include <cstdint>
#include <functional>

namespace stoker {

/// The factor on the learning rate for `step`, which counts from 0 up to `steps`.
using Schedule = std::function<double(std::int64_t step, std::int64_t steps)>;

/// Rises in a line to 1 over the first `warmup_share` of the steps, and then falls to 0 along half
/// a cosine. No step has a factor of 0.
Schedule warmup_cosine(double warmup_share = 0.1);

}  // namespace stoker
