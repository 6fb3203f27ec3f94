#include <stoker/device/internal/fail.h>
#include <stoker/device/shape.h>
#include <stoker/train/schedule.h>

#include <cmath>
#include <numbers>

namespace stoker {
namespace {

double share_done(std::int64_t step, std::int64_t steps) {
  return static_cast<double>(step) / static_cast<double>(steps);
}

double along_cosine(double from, double to, double share) {
  return to + (from - to) * (1 + std::cos(std::numbers::pi * share)) / 2;
}

void require_share(std::string_view name, double share) {
  if (!(share >= 0 && share <= 1)) fail("the {} is {} and must be from 0 to 1", name, share);
}

}  // namespace

Schedule constant_rate() {
  return [](auto, auto) { return 1.0; };
}

Schedule linear_decay() {
  return [](auto step, auto steps) { return 1 - share_done(step, steps); };
}

Schedule cosine_decay() {
  return [](auto step, auto steps) { return along_cosine(1, 0, share_done(step, steps)); };
}

Schedule step_decay(std::int64_t stages, double factor) {
  if (stages < 1) fail("a schedule cannot have {} stages", stages);
  require_share("factor", factor);
  return [=](auto step, auto steps) {
    const auto stage = step / ceil_div(steps, stages);
    return std::pow(factor, stage);
  };
}

Schedule exponential_decay(double last) {
  require_share("last factor", last);
  return [=](auto step, auto steps) { return std::pow(last, share_done(step, steps)); };
}

Schedule one_cycle(double rise) {
  require_share("share that rises", rise);
  return [=](auto step, auto steps) {
    const auto now = static_cast<double>(step);
    const double peak = std::max(rise * static_cast<double>(steps) - 1, 0.0);
    if (now <= peak) return peak == 0 ? 1 : along_cosine(1.0 / 25, 1, now / peak);
    return along_cosine(1, 1 / 25e4, (now - peak) / (static_cast<double>(steps) - 1 - peak));
  };
}

Schedule with_warmup(Schedule after, double share) {
  require_share("warm-up share", share);
  return [after = std::move(after), share](auto step, auto steps) {
    const auto warmup = static_cast<std::int64_t>(share * static_cast<double>(steps));
    return step < warmup ? share_done(step + 1, warmup) : after(step - warmup, steps - warmup);
  };
}

}  // namespace stoker
