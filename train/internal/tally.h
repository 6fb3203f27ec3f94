#pragma once

#include <stoker/train/metrics.h>
#include <stoker/train/task.h>

#include <memory>
#include <span>

namespace stoker {

/// Turns a pass's outputs, on the host, into metrics.
class Tally {
 public:
  /// Null if the task has no metrics for such outputs.
  static std::unique_ptr<Tally> for_outputs(const Task& task, const Tensor& output,
                                            const Tensor& target);
  virtual ~Tally() = default;

  virtual void add(const Tensor& output, const Tensor& target,
                   std::span<const std::int64_t> indices) = 0;
  virtual void report(Evaluation& result) const = 0;
};

}  // namespace stoker
