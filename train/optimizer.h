#pragma once

#include <stoker/dataset/record.h>

#include <vector>

namespace stoker {

struct WeightDecay {
  // NOLINTNEXTLINE(google-explicit-constructor)
  WeightDecay(float amount = 0, bool vectors = true)
      : strength(amount), includes_vectors(vectors) {}

  float of(const Tensor& weight) const {
    return includes_vectors || weight.rank() > 1 ? strength : 0;
  }

  float strength;
  bool includes_vectors;  // Biases, and the weights of norms.
};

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
  const std::vector<Tensor>& parameters() const { return parameters_; }

  /// All that it remembers between steps, such as moments.
  const Record& state() const { return state_; }
  /// Throws, and changes nothing, unless that came from its like.
  void load_state(const Record& values);

 protected:
  Optimizer(std::vector<Tensor> parameters, double learning_rate);

  virtual void update() = 0;
  const Tensor& rate() const { return rate_; }
  /// Adds to the state: zeros in the shape and memory order of each parameter, or one zero.
  std::vector<Tensor> add_state(const std::string& name);
  Tensor add_counter(const std::string& name);
  /// The gradient of a parameter with the decay added, as SGD, Adam and RMSProp have it.
  static Tensor decayed_gradient(const Tensor& weight, const WeightDecay& decay);

 private:
  std::vector<Tensor> parameters_;
  Record state_;
  Tensor rate_;
  double rate_value_ = 0;
};

struct SgdOptions {
  double learning_rate = 0.01;
  float momentum = 0;
  WeightDecay weight_decay = 0;
  bool nesterov = false;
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
  WeightDecay weight_decay = 0.01F;
};

/// The bias correction counts this optimizer's steps, also for a parameter that sat some out.
class AdamW : public Optimizer {
 public:
  explicit AdamW(std::vector<Tensor> parameters, const AdamWOptions& options = {})
      : AdamW(std::move(parameters), options, true) {}

 protected:
  AdamW(std::vector<Tensor> parameters, const AdamWOptions& options, bool is_decoupled);

 private:
  void update() override;

  AdamWOptions options_;
  bool is_decoupled_;
  Tensor steps_;
  std::vector<Tensor> first_moments_;
  std::vector<Tensor> second_moments_;
};

struct AdamOptions {
  double learning_rate = 1e-3;
  float beta1 = 0.9F;
  float beta2 = 0.999F;
  float epsilon = 1e-8F;
  WeightDecay weight_decay = 0;
};

/// Its decay is part of the gradient.
class Adam final : public AdamW {
 public:
  explicit Adam(std::vector<Tensor> parameters, const AdamOptions& options = {})
      : AdamW(std::move(parameters),
              {options.learning_rate, options.beta1, options.beta2, options.epsilon,
               options.weight_decay},
              false) {}
};

struct RmsPropOptions {
  double learning_rate = 0.01;
  float alpha = 0.99F;
  float epsilon = 1e-8F;
  float momentum = 0;
  WeightDecay weight_decay = 0;
};

class RmsProp final : public Optimizer {
 public:
  explicit RmsProp(std::vector<Tensor> parameters, const RmsPropOptions& options = {});

 private:
  void update() override;

  RmsPropOptions options_;
  std::vector<Tensor> squares_;
  std::vector<Tensor> velocities_;
};

/// Scales the gradients down so that their joint length is at most `most`.
void clip_gradients(const std::vector<Tensor>& parameters, double most);

}  // namespace stoker
