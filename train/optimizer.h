#pragma once

#include <stoker/tensor/tensor.h>

#include <vector>

namespace stoker {

/// Updates parameters from their gradients, as PyTorch's optimizer of the same name does. All that
/// changes lives on the parameters' device, so `step` can be part of a `RecordedStep`.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Updates each parameter that has a gradient.
  void step();
  /// Clears the gradients.
  void zero_grad();

  double learning_rate() const { return rate_value_; }
  /// Call it between steps, and not inside a recorded one.
  void set_learning_rate(double rate);
  Device device() const { return rate_.device(); }

 protected:
  Optimizer(std::vector<Tensor> parameters, double learning_rate);

  virtual void update() = 0;
  const std::vector<Tensor>& parameters() const { return parameters_; }
  const Tensor& rate() const { return rate_; }
  /// Zeros in the shape and memory order of each parameter.
  std::vector<Tensor> zero_state() const;

 private:
  std::vector<Tensor> parameters_;
  Tensor rate_;
  double rate_value_ = 0;
};

struct SgdOptions {
  double learning_rate = 0.01;
  float momentum = 0;
  float weight_decay = 0;
};

class Sgd final : public Optimizer {
 public:
  explicit Sgd(std::vector<Tensor> parameters, const SgdOptions& options = {});

 private:
  void update() override;

  SgdOptions options_;
  std::vector<Tensor> velocities_;
};

struct AdamWOptions {
  double learning_rate = 1e-3;
  float beta1 = 0.9F;
  float beta2 = 0.999F;
  float epsilon = 1e-8F;
  float weight_decay = 0.01F;
};

/// The bias correction counts this optimizer's steps, also for a parameter that sat some out.
class AdamW final : public Optimizer {
 public:
  explicit AdamW(std::vector<Tensor> parameters, const AdamWOptions& options = {});

 private:
  void update() override;

  AdamWOptions options_;
  Tensor steps_;
  std::vector<Tensor> first_moments_;
  std::vector<Tensor> second_moments_;
};

}  // namespace stoker
