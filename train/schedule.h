#pragma once

#include <cstdint>
#include <functional>

namespace stoker {

/// The factor on the learning rate for `step`, which counts from 0 up to `steps`.
using Schedule = std::function<double(std::int64_t step, std::int64_t steps)>;

Schedule constant_rate();
/// These fall from 1 to 0, which they would reach one step after the last.
Schedule linear_decay();
Schedule cosine_decay();
/// Equal `stages`, each at `factor` times the rate of the one before.
Schedule step_decay(std::int64_t stages = 3, double factor = 0.1);
/// By the same factor at each step, from 1 to `last`.
Schedule exponential_decay(double last = 0.01);
/// From 1/25 up to 1 over the share `rise`, and down to 1/250,000, each along half a cosine.
Schedule one_cycle(double rise = 0.3);

/// Rises in a line to 1 over the first `share` of the steps, and has the rest follow `after`. No
/// step of the rise has a factor of 0.
Schedule with_warmup(Schedule after, double share = 0.1);
inline Schedule warmup_cosine(double share = 0.1) { return with_warmup(cosine_decay(), share); }

}  // namespace stoker
