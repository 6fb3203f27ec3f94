#pragma once

#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/train/module.h>

/// What training and evaluation passes share.
namespace stoker {

/// A sum that steps add to on the device, so that they need not wait for it.
class RunningTotal {
 public:
  explicit RunningTotal(Device device) : recent_(zeros({}, DType::Float32, device)) {}

  /// Inside a recorded step.
  void add(const Tensor& amount) const { recent_ += amount.detach().reshape({}); }

  /// After each step. Moves the sum to float64 before float32 loses digits, at fixed steps, so that
  /// the total does not depend on when it is read.
  void count_step() {
    if (++steps_ % 256 == 0) earlier_ = take();
  }

  double value() const { return earlier_ + recent_.item(); }

  /// Gives the value and starts again from 0.
  double take() {
    const double total = value();
    recent_.fill(0);
    earlier_ = 0;
    return total;
  }

 private:
  Tensor recent_;
  double earlier_ = 0;
  std::int64_t steps_ = 0;
};

/// Holds a model in one mode.
class ModeScope {
 public:
  ModeScope(Module& model, bool training) : model_(model), was_training_(model.is_training()) {
    model.set_training(training);
  }
  ModeScope(const ModeScope&) = delete;
  ModeScope& operator=(const ModeScope&) = delete;
  ~ModeScope() { model_.set_training(was_training_); }

 private:
  Module& model_;
  bool was_training_;
};

}  // namespace stoker
