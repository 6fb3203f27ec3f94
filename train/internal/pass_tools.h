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

/// Gives each part of a model back the mode that it has now.
class ModeKeeper {
 public:
  explicit ModeKeeper(Module& model) {
    for (auto* module : model.modules()) modes_.emplace_back(module, module->is_training());
  }
  ModeKeeper(const ModeKeeper&) = delete;
  ModeKeeper& operator=(const ModeKeeper&) = delete;
  ~ModeKeeper() {
    for (const auto& [module, training] : modes_) module->set_training(training);
  }

 private:
  std::vector<std::pair<Module*, bool>> modes_;
};

/// Pixels and the like become float32; wide integers are ids, and stay as they are.
inline Tensor as_model_input(const Tensor& field) {
  const bool holds_ids = field.dtype() == DType::Int32 || field.dtype() == DType::Int64;
  return holds_ids ? field : field.to(DType::Float32);
}

}  // namespace stoker
