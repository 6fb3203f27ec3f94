#pragma once

#include <stoker/dataset/internal/stages.h>

#include <functional>
#include <optional>

namespace stoker::detail {

/// Chooses the number of workers and how far they read ahead, from what their batches cost and how
/// long the consumer waits. It reads no clock and starts no thread.
class Tuner {
 public:
  struct Limits {
    int cores;
    int most_workers;
    std::int64_t memory_bytes;  // For what the workers hold while they read.
    /// Whether there is memory to read twice as far ahead.
    std::function<bool()> has_room = [] { return true; };
  };

  explicit Tuner(Limits limits);

  int workers() const { return workers_; }
  /// Those that it starts with, and never goes below.
  int least_workers() const { return least_workers_; }
  /// Batches to ask for, for each that the workers have in hand.
  int depth() const { return depth_; }

  void count(std::int64_t ticket, std::int64_t samples, const Effort& effort);
  /// `waited` is the consumer's total so far. A change holds from `next_ticket` on.
  void review(Clock::time_point now, Clock::duration waited, std::int64_t next_ticket);
  /// The system gave no more than these.
  void limit_workers(int most) { workers_ = limits_.most_workers = most; }

 private:
  struct Load {
    double starved;     // The share of the time that the consumer waited.
    double busy;        // Workers, on average.
    double cost;        // Seconds a sample.
    double affordable;  // The workers that the CPU and memory budgets allow.
  };

  Load measure(Clock::duration elapsed, Clock::duration waited) const;
  void adjust(const Load& load, Clock::time_point now);
  bool settle_trial(const Load& load, Clock::time_point now);

  Limits limits_;
  int least_workers_;
  int workers_;
  int depth_ = 3;

  struct Trial {
    int workers;  // Before they were added to.
    double cost;
  };
  std::optional<Trial> trial_;
  Clock::time_point calm_until_;
  Clock::duration patience_ = std::chrono::seconds(1);

  struct Period {
    Clock::time_point start;
    Clock::duration waited_before;
    Effort effort = {};
    std::int64_t samples = 0;
  };
  std::optional<Period> period_;
  std::int64_t first_ticket_ = 0;
};

}  // namespace stoker::detail
