#include <stoker/dataloader/internal/prefetcher.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <sys/resource.h>

#include <algorithm>
#include <format>
#include <utility>

namespace stoker::detail {
namespace {

/// Waking a thread takes microseconds, so cheap batches are handed out this much work at a time.
constexpr std::chrono::microseconds portion_cost(320);
/// More would push the batches that wait out of the cache.
constexpr std::int64_t portion_bytes = 4 << 20;
/// Measuring a batch's waits takes a microsecond, and a cheaper one cannot have waited much.
constexpr std::chrono::microseconds measured_cost(80);
constexpr std::int64_t largest_portion = 256;
/// For a given number of workers: each has two portions, but no fewer batches than this, to ride
/// out uneven costs.
constexpr std::int64_t fixed_depth = 3;

/// All workers help with a batch that costs this much, or whose cost is not known yet. It then
/// comes sooner, and few batches keep many workers busy.
constexpr std::chrono::microseconds shared_cost(1000);

std::optional<Tuner> tuner_for(const Rules& rules) {
  constexpr int most_private_copies = 32;  // Each may hold a connection.
  if (rules.options.workers) return std::nullopt;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const int by_files = static_cast<int>(std::clamp<rlim_t>(files.rlim_cur / 4, 1, max_threads));
  const auto& traits = rules.pipeline->traits();
  // Batches of a known size are held to the budget one by one; others only show in the process's.
  const auto ceiling = traits.batch_bytes > 0
                           ? INT64_MAX
                           : resident_memory_bytes() + rules.options.prefetch_bytes / 2;
  return Tuner(
      {.cores = thread_budget(),
       .most_workers = traits.is_per_worker ? std::min(by_files, most_private_copies) : by_files,
       .memory_bytes = memory_budget() / 4 / local_ranks(),
       .has_room = [ceiling] { return resident_memory_bytes() < ceiling; }});
}

}  // namespace

Prefetcher::Prefetcher(const std::shared_ptr<const Rules>& rules, Planner& planner)
    : rules_(*rules),
      planner_(planner),
      tuner_(tuner_for(*rules)),
      batch_cost_(shared_cost),
      batch_bytes_(rules->pipeline->traits().batch_bytes),
      workers_(rules) {}

void Prefetcher::restart(const Cursor& cursor) {
  stop_.request_stop();
  stop_ = {};
  first_ticket_ += std::ssize(ahead_);
  ahead_.clear();
  lane_ = {cursor};
  next_lane_ = {{cursor.epoch + 1}};
  looks_ahead_ = false;
}

void Prefetcher::next_epoch() {
  const auto steps = lane_.plan ? lane_.plan->steps() : std::nullopt;
  if (!steps || lane_.taken < *steps || stop_.stop_requested()) return restart(next_lane_.start);
  const auto past_the_end = lane_.asked - lane_.taken;
  ahead_.erase(ahead_.begin(), ahead_.begin() + past_the_end);
  first_ticket_ += past_the_end;
  lane_ = std::exchange(next_lane_, {{next_lane_.start.epoch + 1}});
  looks_ahead_ = false;
}

bool Prefetcher::shares_batches() const { return batch_cost_ >= shared_cost && workers() > 1; }

bool Prefetcher::ask_of(Lane& lane, std::int64_t count) {
  if (!lane.plan) lane.plan = planner_.plan(lane.start);
  count = std::min(count, lane.plan->steps().value_or(INT64_MAX) - lane.asked);
  if (count <= 0) return false;
  if (workers_.count() != workers() && (tuner_ || workers_.count() == 0)) {
    workers_.resize(workers());
    if (tuner_ && workers_.count() < workers()) tuner_->limit_workers(workers_.count());
  }
  Work work{{},    lane.plan,         first_ticket_ + std::ssize(ahead_),    lane.asked,
            count, stop_.get_token(), tuner_ && batch_cost_ >= measured_cost};
  const auto helpers = std::min<std::int64_t>(workers(), rules_.batch_size);
  if (shares_batches() && helpers > 1) {
    work.shared = std::make_shared<SharedBatch>(
        rules_, std::max(batch_cost_ / (shared_cost / 4), 4 * helpers));
    for (int helper = 1; helper < helpers; ++helper) workers_.submit(work);
  }
  workers_.submit(std::move(work));
  lane.asked += count;
  ahead_.resize(ahead_.size() + count);
  return true;
}

bool Prefetcher::ask(std::int64_t count, bool beyond) {
  return ask_of(lane_, count) || (beyond && ask_of(next_lane_, count));
}

void Prefetcher::top_up() {
  if (workers() == 0) return;
  const std::int64_t cores = tuner_ ? tuner_->least_workers() : workers();
  const auto in_hand =
      std::max(cores, ceil_div(workers(), shares_batches() ? rules_.batch_size : 1));
  const auto most = batch_bytes_ > 0
                        ? std::max<std::int64_t>(rules_.options.prefetch_bytes / batch_bytes_, 1)
                        : INT64_MAX;
  const auto affordable =
      rules_.plans_in_turns() ? 1 : portion_cost / std::max(batch_cost_, Clock::duration(1));
  const auto portion = std::clamp<std::int64_t>(
      std::min({affordable, portion_bytes / std::max<std::int64_t>(batch_bytes_, 1),
                most / (2 * cores)}),
      1, largest_portion);
  const auto window = (portion > 1 ? 2 * portion
                       : tuner_    ? tuner_->depth()
                                   : fixed_depth) *
                      in_hand;
  while (std::ssize(ahead_) + portion <= std::min(window, most) && ask(portion, looks_ahead_)) {
  }
}

void Prefetcher::take_in(std::span<Envelope> envelopes) {
  for (auto& envelope : envelopes) {
    if (envelope.ticket < first_ticket_) continue;
    if (envelope.samples > 0) {
      batch_cost_ += (envelope.effort.total - batch_cost_) / 4;
      batch_bytes_ = std::max(batch_bytes_, envelope.effort.bytes_delivered);
      if (tuner_) tuner_->count(envelope.ticket, envelope.samples, envelope.effort);
    }
    ahead_[envelope.ticket - first_ticket_] = std::move(envelope);
  }
}

Envelope& Prefetcher::wait_for(std::int64_t place, const std::stop_token& stop) {
  if (!ahead_[place]) {
    auto now = Clock::now();
    const auto patience = std::chrono::duration_cast<Clock::duration>(rules_.options.timeout);
    const auto deadline = rules_.has_timeout() ? std::optional(now + patience) : std::nullopt;
    const std::stop_callback on_stop(stop, [this, work = stop_]() mutable {
      work.request_stop();
      workers_.wake();
    });
    const auto review = [&] {
      if (tuner_) tuner_->review(now, waited_, first_ticket_ + std::ssize(ahead_));
    };
    for (review(); !ahead_[place]; review()) {
      top_up();
      const auto envelopes = workers_.collect(deadline);
      if (stop.stop_requested()) fail("the wait for a batch was interrupted");
      if (envelopes.empty()) time_out();
      take_in(envelopes);
      const auto started = std::exchange(now, Clock::now());
      waited_ += now - started;
    }
  }
  Envelope& envelope = *ahead_[place];  // NOLINT(bugprone-unchecked-optional-access)
  auto* batch = std::get_if<Batch<AnyBatch>>(&envelope.message);
  if (!std::exchange(envelope.is_delivered, true) && batch != nullptr && batch->batch) {
    try {
      rules_.pipeline->deliver(batch->batch);
    } catch (...) {
      envelope.message = Done{batch->worker, std::current_exception()};
    }
  }
  return envelope;
}

void Prefetcher::time_out() const {
  std::string cause = rules_.is_stream()
                          ? "the stream gives no item, or the batcher is stuck"
                          : "no sample is being read, so the batcher or the device is stuck";
  if (const auto stuck = rules_.under_way.oldest()) {
    const auto doing =
        std::format("under way for {:.3g} s", in_seconds(Clock::now() - stuck->since));
    cause = SampleError(stuck->index, doing, rules_.pipeline->name(stuck->index)).what();
  }
  throw TimeoutError(
      std::format("no batch came within {:g} s; {}", rules_.options.timeout.count(), cause));
}

Envelope* Prefetcher::front(const std::stop_token& stop) {
  if (lane_.taken == lane_.asked && !ask(1, false)) return nullptr;
  return &wait_for(0, stop);
}

void Prefetcher::pop() {
  ahead_.pop_front();
  ++first_ticket_;
  ++lane_.taken;
  top_up();
}

Envelope* Prefetcher::peek(bool beyond, const std::function<void(const Envelope&)>& pass_over) {
  for (std::int64_t place = 0; place < std::ssize(ahead_) || ask(1, beyond); ++place) {
    Envelope& envelope = wait_for(place, {});
    if (!envelope.is_empty()) return &envelope;
    pass_over(envelope);
  }
  return nullptr;
}

}  // namespace stoker::detail
