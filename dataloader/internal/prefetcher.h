#pragma once

#include <stoker/dataloader/internal/workers.h>

#include <deque>
#include <optional>

namespace stoker::detail {

/// Keeps the workers a bounded way ahead of a cursor, and gives their messages in ticket order.
/// Timing decides how far ahead and in what portions, and never what a batch holds.
class Prefetcher {
 public:
  Prefetcher(int workers, std::int64_t prefetch_bytes, const Planner& planner,
             const Pipeline& pipeline);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher() { stop_.request_stop(); }

  /// Moves the cursor. Unless it is there already, all that was made or is under way is dropped.
  void seek(std::int64_t ticket);

  /// Waits for the message at the cursor, with its batch ready for use.
  Envelope& front();
  void pop();

  /// The time that `front` has spent waiting.
  Clock::duration waited() const { return waited_; }

 private:
  void top_up();

  int worker_count_;
  std::int64_t most_ahead_;
  const Pipeline& pipeline_;
  std::uint64_t generation_ = 0;
  std::stop_source stop_;
  std::int64_t cursor_ = 0;
  std::deque<std::optional<Envelope>> ahead_;  // One place for each batch asked for.
  bool front_is_ready_ = false;
  Clock::duration batch_cost_ = std::chrono::milliseconds(1);
  Clock::duration waited_{};
  Workers workers_;
};

}  // namespace stoker::detail
