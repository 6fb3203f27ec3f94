#pragma once

#include <stoker/dataloader/internal/planner.h>
#include <stoker/dataloader/internal/tuner.h>
#include <stoker/dataloader/internal/workers.h>

#include <deque>
#include <optional>

namespace stoker::detail {

/// Keeps the workers a bounded way ahead in one epoch, and in the next if it may, and gives their
/// envelopes in order. Timing decides how far ahead, in what portions and on how many threads, and
/// never what a batch holds. No thread starts before a batch is asked for.
class Prefetcher {
 public:
  /// The planner must outlive this.
  Prefetcher(const std::shared_ptr<const Rules>& rules, Planner& planner);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher() { stop_.request_stop(); }

  /// Drops all that was made or is under way, and goes on from the cursor.
  void restart(const Cursor& cursor);
  /// Goes on to the next epoch, and keeps what was read of it if this one was taken to its end.
  void next_epoch();
  /// Until the next call of either, workers may run on into the next epoch.
  void allow_look_ahead() { looks_ahead_ = planner_.may_look_ahead(); }

  /// Waits for the epoch's next envelope, with its batch ready for use; null at the end. Throws at
  /// a time-out, or once `stop` is requested.
  Envelope* front(const std::stop_token& stop);
  void pop();
  /// The first that is not empty: in this epoch or, if `beyond`, in the next. Those before it
  /// are shown to `pass_over`.
  Envelope* peek(bool beyond, const std::function<void(const Envelope&)>& pass_over);

  /// The time spent waiting.
  Clock::duration waited() const { return waited_; }
  int workers() const { return tuner_ ? tuner_->workers() : rules_.options.workers.value_or(0); }
  bool has_threads() const { return workers_.has_threads(); }

 private:
  /// One epoch's steps.
  struct Lane {
    Cursor start;
    std::shared_ptr<EpochPlan> plan = {};  // Made when it is first needed.
    std::int64_t asked = 0;
    std::int64_t taken = 0;
  };

  /// Asks for up to `count` more steps, and gives false if there is none.
  bool ask(std::int64_t count, bool beyond);
  bool ask_of(Lane& lane, std::int64_t count);
  void top_up();
  bool shares_batches() const;
  Envelope& wait_for(std::int64_t place, const std::stop_token& stop);
  void take_in(std::span<Envelope> envelopes);
  [[noreturn]] void time_out() const;

  const Rules& rules_;
  Planner& planner_;
  std::optional<Tuner> tuner_;  // Unless the number of workers was given.
  std::stop_source stop_;
  Lane lane_;
  Lane next_lane_{{.epoch = 1}};
  bool looks_ahead_ = false;
  std::int64_t first_ticket_ = 0;
  std::deque<std::optional<Envelope>> ahead_;  // A place for each step asked for and not taken.
  Clock::duration batch_cost_;
  std::int64_t batch_bytes_;  // The most so far, or 0 if that is not known.
  Clock::duration waited_{};
  Workers workers_;
};

}  // namespace stoker::detail
