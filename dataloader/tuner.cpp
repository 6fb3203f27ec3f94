#include <stoker/dataloader/internal/tuner.h>

#include <algorithm>
#include <utility>

namespace stoker::detail {
namespace {

constexpr int most_at_first = 16;
/// One sample in a hundred may take many times as long as the rest, and batches go in order.
constexpr int most_depth = 96;
constexpr std::chrono::milliseconds shortest_period(20);
constexpr std::chrono::seconds longest_patience(64);

/// A worker's stack, and the memory in which it decodes, for each byte that a sample has.
constexpr double worker_bytes = 256 << 10;
constexpr double expansion = 16;

}  // namespace

Tuner::Tuner(Limits limits)
    : limits_(std::move(limits)),
      least_workers_(std::min({limits_.cores, limits_.most_workers, most_at_first})),
      workers_(least_workers_) {}

void Tuner::count(std::int64_t ticket, std::int64_t samples, const Effort& effort) {
  if (ticket < first_ticket_) period_.reset();  // It was asked for under the old settings.
  if (!period_) return;
  period_->effort += effort;
  period_->samples += samples;
}

void Tuner::review(Clock::time_point now, Clock::duration waited, std::int64_t next_ticket) {
  if (period_) {
    const auto elapsed = now - period_->start;
    if (elapsed < shortest_period || period_->samples < workers_) return;
    const std::pair before(workers_, depth_);
    adjust(measure(elapsed, waited - period_->waited_before), now);
    if (std::pair(workers_, depth_) != before) first_ticket_ = next_ticket;
  }
  period_ = {now, waited};
}

Tuner::Load Tuner::measure(Clock::duration elapsed, Clock::duration waited) const {
  const auto [start, before, effort, count] = period_.value_or(Period());
  const auto samples = static_cast<double>(count);
  const double sleep = in_seconds(effort.asleep) / std::max(in_seconds(effort.running), 1e-9);
  const double by_cpu = limits_.cores * (sleep < 0.5 ? 1 : 1 + sleep);
  const double sample_bytes =
      static_cast<double>(std::max(effort.bytes_read, effort.bytes_delivered)) / samples;
  const double by_memory =
      static_cast<double>(limits_.memory_bytes) / (worker_bytes + expansion * sample_bytes);
  return {in_seconds(waited) / in_seconds(elapsed), in_seconds(effort.total) / in_seconds(elapsed),
          in_seconds(effort.total) / samples,
          std::min({by_cpu, by_memory, static_cast<double>(limits_.most_workers)})};
}

/// Workers that only queue up, at a lock or a saturated disk, make each sample dearer in step. Then
/// the idle ones go, and none is added for a while. Gives whether that was so.
bool Tuner::settle_trial(const Load& load, Clock::time_point now) {
  const auto trial = std::exchange(trial_, std::nullopt);
  if (!trial) return false;
  const double useful = workers_ * trial->cost / load.cost;
  if (useful - trial->workers >= 0.5 * (workers_ - trial->workers)) return false;
  workers_ = useful < 1.25 * trial->workers ? trial->workers
                                            : std::min(static_cast<int>(1.25 * useful), workers_);
  calm_until_ = now + patience_;
  patience_ = std::min<Clock::duration>(2 * patience_, longest_patience);
  return true;
}

void Tuner::adjust(const Load& load, Clock::time_point now) {
  if (settle_trial(load, now)) return;
  const bool is_starved = load.starved > 0.05;
  const int needed =
      std::max(static_cast<int>(std::min(load.affordable, 2 * load.busy)), least_workers_);
  if (is_starved && load.busy < 0.7 * workers_ && depth_ < most_depth && limits_.has_room()) {
    depth_ *= 2;
  } else if (workers_ > 2 * needed) {
    workers_ /= 2;
  } else if (is_starved && load.busy >= 0.7 * workers_ && now >= calm_until_) {
    const double growth = std::clamp(1.5 / std::max(1 - load.starved, 0.01), 2.0, 8.0);
    const int wanted = static_cast<int>(std::min(load.affordable, growth * workers_));
    if (wanted > workers_) trial_ = {std::exchange(workers_, wanted), load.cost};
  }
}

}  // namespace stoker::detail
