#pragma once

#include <stoker/train/internal/stepper.h>
#include <stoker/train/parallel/feed.h>
#include <stoker/train/parallel/summer.h>

#include <deque>

namespace stoker {

/// This process's replicas, taking each step together with each other and with those of other
/// ranks. All ranks make the same calls. `loss` gets the total of them all.
class Team {
 public:
  /// For each replica of each rank, the states of its generators.
  using Generators = std::vector<std::vector<std::int64_t>>;

  Team(std::span<const Replica> replicas, const FitOptions& options, RunningTotal& loss);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  static std::vector<Device> devices_of(std::span<const Replica> replicas);
  /// What carries the sums, or nothing if there is one replica.
  std::string_view summed_by() const { return summer_ ? summer_->name() : ""; }
  const Stepper& first() const { return steppers_.front(); }

  /// Call it before each step's first round.
  void begin_step(std::int64_t steps_done);
  void add(const Round& round);
  std::int64_t rounds_in_step() const { return rounds_; }
  void end_step();

  /// Gives every replica the weights, statistics and optimizer state of rank 0's first.
  void follow_the_first() const;
  Generators generators() const;
  /// A replica that has none in `saved` draws from a stretch of its own, far beyond the first's.
  void set_generators(const Generators& saved) const;

 private:
  void offer_next(int replica);

  std::span<const Replica> replicas_;
  const FitOptions& options_;
  std::deque<Stepper> steppers_;
  std::unique_ptr<Summer> summer_;
  std::vector<std::size_t> offered_;  // Each replica's buckets, in this step.
  std::size_t busy_ = 0;              // The replicas that had a batch in the last round.
  std::int64_t rounds_ = 0;
  std::int64_t rows_ = 0;
};

}  // namespace stoker
