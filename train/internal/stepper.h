#pragma once

#include <stoker/train/internal/pass_tools.h>
#include <stoker/train/internal/task_step.h>
#include <stoker/train/learner.h>
#include <stoker/train/parallel/buckets.h>

namespace stoker {

/// One device's part in a fit: gradients, their sums and clipping, updates, and the average.
class Stepper {
 public:
  /// With `on_full`, it is one of several: gradients and the loss go by way of buckets, which the
  /// caller sums before `end_step`. `loss` may then be null.
  Stepper(const Replica& replica, const FitOptions& options, RunningTotal* loss,
          std::function<void()> on_full);

  /// Call it before each step's first batch.
  void begin_step(std::int64_t steps_done);
  void add(const RecordBatch& batch) { learn_(batch); }
  /// `rows` are those of all the step's batches.
  void end_step(std::int64_t rows);

  const Buckets& buckets() const { return *buckets_; }
  /// Empty without averaging.
  const Record& average() const { return average_; }
  /// Handles on all that a checkpoint must hold.
  Record tensors(bool with_generators = true) const;

 private:
  bool updates_at_once() const { return options_.accumulate == 1 && !buckets_; }
  void learn(const Tensor& mean_loss, std::int64_t rows);
  void update_from_sums();
  void update();

  Module& model_;
  Optimizer& optimizer_;
  const FitOptions& options_;
  RunningTotal* loss_;
  std::function<void()> on_full_;
  std::unique_ptr<Buckets> buckets_;
  Record average_;
  Tensor average_share_;
  Tensor inverse_rows_;
  TaskStep learn_;
  RecordedStep update_from_sums_;
};

}  // namespace stoker
