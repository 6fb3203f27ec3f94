#pragma once

#include <stoker/dataloader/internal/workers.h>

#include <deque>
#include <optional>

namespace stoker::detail {

/// Keeps the workers a bounded way ahead of a cursor, and gives their messages in ticket order.
/// Timing decides how far ahead and in what portions, and never what a batch holds.
class Prefetcher {
 public:
  Prefetcher(int workers, const LoaderOptions& options, const Planner& planner,
             const Pipeline& pipeline);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher() { stop_.request_stop(); }

  std::int64_t cursor() const { return cursor_; }
  /// Moves the cursor, and drops all that was made or is under way.
  void restart(std::int64_t ticket);
  /// No batch from this ticket on is asked for.
  void set_horizon(std::int64_t ticket) { horizon_ = ticket; }

  /// Waits for the message at the cursor, with its batch ready for use.
  Envelope& front();
  void pop();

  /// The time that `front` has spent waiting.
  Clock::duration waited() const { return waited_; }

 private:
  void top_up();
  void submit(std::int64_t first, std::int64_t count);

  int worker_count_;
  std::int64_t most_ahead_;
  const Planner& planner_;
  const Pipeline& pipeline_;
  std::uint64_t generation_ = 0;
  std::stop_source stop_;
  std::int64_t cursor_ = 0;
  std::int64_t horizon_;
  std::deque<std::optional<Envelope>> ahead_;  // One place for each batch asked for.
  bool front_is_ready_ = false;
  Clock::duration batch_cost_;
  Clock::duration waited_{};
  Workers workers_;
};

}  // namespace stoker::detail
