#pragma once

#include <stoker/tensor/recorded_step.h>
#include <stoker/train/task.h>

namespace stoker {

/// Runs a task on a batch, and then `after`, as one recorded step.
class TaskStep {
 public:
  using After = std::function<std::vector<Tensor>(const Outcome& outcome, const Record& batch)>;

  TaskStep(Module& model, const Task& task, After after);
  TaskStep(const TaskStep&) = delete;
  TaskStep& operator=(const TaskStep&) = delete;

  std::vector<Tensor> operator()(const RecordBatch& batch);

  /// What a batch's loss is a mean over. Packed sequences have fewer rows than samples.
  static std::int64_t rows_in(const Record& batch) { return batch.begin()->second.size(0); }
  /// Of the last batch.
  std::int64_t rows() const { return rows_; }

 private:
  const Task& task_;
  std::vector<std::string> names_;
  std::int64_t rows_ = 0;
  RecordedStep step_;
};

}  // namespace stoker
