#pragma once

#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/readback.h>
#include <stoker/train/module.h>

#include <array>

/// What training and evaluation passes share.
namespace stoker {

/// A sum that steps add to on the device, so that they need not wait for it.
class RunningTotal {
 public:
  /// The total at one step, on its way to the host.
  struct Reading {
    double settled = 0;
    std::vector<Readback> parts = {};

    bool is_ready() const { return parts.empty() || parts.back().is_ready(); }
    double value() const {
      double total = settled;
      for (const auto& part : parts) total += part.get().item();
      return total;
    }
  };

  explicit RunningTotal(Device device) : recent_(zeros({}, DType::Float32, device)) {}

  /// Inside a recorded step.
  void add(const Tensor& amount) const { recent_ += amount.detach().reshape({}); }

  /// After each step. Moves the sum to float64 before float32 loses digits, at fixed steps, so that
  /// the total does not depend on when it is read. The part before has long since arrived.
  void count_step() {
    if (++steps_ % 256 != 0) return;
    earlier_ = {earlier_.value(), {Readback(recent_)}};
    recent_.fill(0);
  }

  Reading read() const {
    Reading reading = earlier_;
    reading.parts.emplace_back(recent_);
    return reading;
  }

  /// Waits for the value, and starts again from 0.
  double take() {
    const double total = read().value();
    recent_.fill(0);
    earlier_ = {};
    return total;
  }

  /// Such that a total that goes on from it is rounded just as this one.
  std::array<double, 3> state() const {
    return {earlier_.value(), recent_.item(), static_cast<double>(steps_)};
  }
  void load_state(const std::array<double, 3>& state) {
    earlier_ = {state[0]};
    recent_.fill(state[1]);
    steps_ = static_cast<std::int64_t>(state[2]);
  }

 private:
  Tensor recent_;
  Reading earlier_;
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
