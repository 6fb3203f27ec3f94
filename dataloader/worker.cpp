#include <stoker/dataloader/internal/worker.h>

#include <sys/resource.h>

#include <ctime>
#include <utility>

namespace stoker::detail {
namespace {

/// How long a finished batch may wait to be sent together with the next ones.
constexpr std::chrono::microseconds longest_hold(500);

/// Divides its lifetime into time on a core and time asleep. A thread that never gave up its core
/// by itself was only kept waiting for one, and more workers would not help with that.
class WaitWatch {
 public:
  WaitWatch(bool is_on, Effort& effort)
      : effort_(effort), start_(is_on ? std::optional(read()) : std::nullopt) {}
  WaitWatch(const WaitWatch&) = delete;
  WaitWatch& operator=(const WaitWatch&) = delete;

  ~WaitWatch() {
    if (!start_) return;
    const Reading end = read();
    const auto running = end.running - start_->running;
    effort_.running += running;
    if (end.sleeps > start_->sleeps) {
      effort_.asleep += std::max(end.now - start_->now - running, {});
    }
  }

 private:
  struct Reading {
    Clock::time_point now;
    Clock::duration running;
    long sleeps;
  };

  static Reading read() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    timespec time{};  // The times in `usage` lag by up to a tick.
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return {Clock::now(),
            std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec),
            usage.ru_nvcsw};
  }

  Effort& effort_;
  std::optional<Reading> start_;
};

}  // namespace

void Worker::perform(const Work& work) {
  hand_.stop = work.stop;
  work.shared ? help(work, *work.shared) : make_alone(work);
  send();
}

/// Runs `action`, which started at `start`, and adds its costs to the envelope. Gives its end.
template <class Action>
Clock::time_point Worker::timed(Envelope& envelope, Clock::time_point start, const Action& action) {
  Span span{"batch", number_, envelope.ticket, start, {}};
  auto* spans = rules_.options.trace ? &envelope.add_notes().spans : nullptr;
  const StageLog log(envelope.effort, spans, span);
  try {
    action();
  } catch (...) {
    envelope.message = Done{number_, std::current_exception()};
  }
  span.length = Clock::now() - start;
  envelope.effort.total += span.length;
  if (spans != nullptr) spans->push_back(span);
  return start + span.length;
}

void Worker::make_alone(const Work& work) {
  auto now = Clock::now();
  auto last_sent = now;
  for (std::int64_t i = 0; i < work.count && !work.stop.stop_requested(); ++i) {
    Envelope& envelope = finished_.emplace_back();
    envelope.ticket = work.first_ticket + i;
    now = timed(envelope, now, [&] {
      const auto rows = job_.start(*work.plan, work.first_step + i, false, hand_);
      const WaitWatch watch(work.measures_waits, envelope.effort);
      job_.fill(0, rows, hand_);
      if (!work.stop.stop_requested()) job_.finish(envelope, number_);
    });
    if (std::holds_alternative<Done>(envelope.message)) break;
    if (now - last_sent > longest_hold) {
      send();
      last_sent = now = Clock::now();
    }
  }
  job_.abandon();
}

/// Fills rows until none is left. The last helper to leave sends the message.
void Worker::help(const Work& work, SharedBatch& batch) {
  Envelope envelope{{}, work.first_ticket};
  std::unique_lock lock(batch.mutex);
  if ((batch.rows && batch.claimed >= *batch.rows) || work.stop.stop_requested()) return;
  ++batch.helpers;
  std::int64_t first = 0;
  timed(envelope, Clock::now(), [&] {
    if (!batch.rows) {
      batch.rows = 0;  // In case planning throws.
      batch.rows = batch.job.start(*work.plan, work.first_step, true, hand_);
    }
    const auto rows = *batch.rows;
    const auto at_once = std::max<std::int64_t>(rows / batch.pieces, 1);
    while (batch.claimed < rows && !work.stop.stop_requested()) {
      first = std::exchange(batch.claimed, batch.claimed + at_once);
      lock.unlock();
      {
        const WaitWatch watch(work.measures_waits, envelope.effort);
        batch.job.fill(first, std::min(first + at_once, rows), hand_);
      }
      lock.lock();
    }
  });
  if (!lock) lock.lock();
  batch.claimed = INT64_MAX;
  if (auto* done = std::get_if<Done>(&envelope.message); done && first < batch.error_row) {
    batch.error = std::move(done->error);
    batch.error_row = first;
  }
  batch.effort += envelope.effort;
  if (envelope.notes) std::ranges::copy(envelope.notes->spans, std::back_inserter(batch.spans));
  if (--batch.helpers > 0) return;

  lock.unlock();
  envelope.effort = batch.effort;
  if (envelope.notes) envelope.notes->spans = std::move(batch.spans);
  if (batch.error) {
    envelope.message = Done{number_, std::exchange(batch.error, nullptr)};
  } else if (!work.stop.stop_requested()) {
    timed(envelope, Clock::now(), [&] {
      const WaitWatch watch(work.measures_waits, envelope.effort);
      batch.job.finish(envelope, number_);
    });
  }
  batch.job.abandon();
  finished_.push_back(std::move(envelope));
}

void Worker::send() {
  if (!finished_.empty() && !hand_.stop.stop_requested()) send_(finished_);
  finished_.clear();
}

}  // namespace stoker::detail
