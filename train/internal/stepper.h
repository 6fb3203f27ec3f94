#pragma once

#include <stoker/train/internal/pass_tools.h>
#include <stoker/train/internal/task_step.h>
#include <stoker/train/learner.h>

namespace stoker {

/// The device's part in a fit: gradients, their sums and clipping, updates, and the average.
class Stepper {
 public:
  Stepper(Module& model, Optimizer& optimizer, const Task& task, const FitOptions& options,
          RunningTotal& loss);

  /// Call it before each step's first batch.
  void begin_step(std::int64_t steps_done);
  /// Gives the batch's rows.
  std::int64_t add(const RecordBatch& batch);
  std::int64_t batches_in_step() const { return batches_; }
  void end_step();

  /// Empty without averaging.
  const Record& average() const { return average_; }
  /// Handles on all that a checkpoint must hold.
  Record tensors() const;

 private:
  void update();

  Module& model_;
  Optimizer& optimizer_;
  const FitOptions& options_;
  Record average_;
  Tensor average_share_;
  Tensor inverse_rows_;
  std::int64_t batches_ = 0;
  std::int64_t rows_ = 0;
  TaskStep learn_;
  RecordedStep update_from_sums_;
};

}  // namespace stoker
