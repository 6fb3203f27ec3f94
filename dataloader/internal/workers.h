#pragma once

#include <stoker/dataloader/internal/worker.h>

#include <thread>

namespace stoker::detail {

/// Persistent threads that claim `Work` as they become free. One thread uses this object, but for
/// `wake`.
class Workers {
 public:
  explicit Workers(std::shared_ptr<const Rules> rules);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Waits for the threads: stop their work first. With a time-out, one that is stuck is left
  /// behind, and keeps the pipeline alive.
  ~Workers();

  int count() const { return count_; }
  bool has_threads() const { return !seats_.empty(); }
  /// Threads that are too many end after the work that is queued. If the system refuses a thread,
  /// there are fewer than were asked for; that throws only if there is none.
  void resize(int count);

  void submit(Work work);
  /// Waits for envelopes, and gives all that have come, until the next call; none if the deadline
  /// passes. With no threads, it does the work itself.
  std::span<Envelope> collect(std::optional<Clock::time_point> deadline);
  /// Makes `collect` give an envelope with no ticket.
  void wake();

 private:
  struct Shared;
  struct Seat {
    std::thread thread;
    std::shared_ptr<std::atomic<bool>> has_left;
  };

  void add_thread();

  std::shared_ptr<Shared> shared_;
  std::vector<Seat> seats_;  // By the worker's number.
  int count_ = 0;
  bool has_timed_out_ = false;
  std::optional<Worker> own_worker_;
  std::vector<Envelope> collected_;
};

}  // namespace stoker::detail
