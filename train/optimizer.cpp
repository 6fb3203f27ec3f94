#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/internal/recorder.h>
#include <stoker/train/optimizer.h>

#include <cmath>
#include <unordered_set>

namespace stoker {
namespace {

void require_range(std::string_view name, double value, double limit = INFINITY) {
  if (!(value >= 0 && value < limit)) {
    fail("the {} is {}, and must be at least 0 and below {}", name, value, limit);
  }
}

}  // namespace

Optimizer::Optimizer(std::vector<Tensor> parameters, double learning_rate)
    : parameters_(std::move(parameters)) {
  if (parameters_.empty()) fail("an optimizer needs parameters, and got none");
  std::unordered_set<const void*> seen;
  std::erase_if(parameters_, [&](const Tensor& p) { return !seen.insert(p.state().get()).second; });
  for (const auto& parameter : parameters_) {
    if (!parameter.requires_grad() || parameter.state()->node || !parameter.layout().is_dense()) {
      fail("the parameter of shape {} must be a whole tensor marked with set_requires_grad",
           parameter.shape());
    }
  }
  rate_ = empty({}, DType::Float32, parameters_.front().device());
  set_learning_rate(learning_rate);
}

void Optimizer::step() {
  const NoGrad no_grad;
  update();
}

void Optimizer::zero_grad() {
  for (const auto& parameter : parameters_) parameter.set_grad({});
}

void Optimizer::set_learning_rate(double rate) {
  detail::Recorder::refuse_if_recording("set the learning rate");
  require_range("learning rate", rate);
  rate_.fill(rate_value_ = rate);
}

std::vector<Tensor> Optimizer::zero_state() const {
  std::vector<Tensor> state;
  state.reserve(parameters_.size());
  for (const auto& parameter : parameters_) state.push_back(zeros_like(parameter));
  return state;
}

Sgd::Sgd(std::vector<Tensor> parameters, const SgdOptions& options)
    : Optimizer(std::move(parameters), options.learning_rate), options_(options) {
  require_range("momentum", options.momentum, 1);
  require_range("weight decay", options.weight_decay);
  if (options.momentum != 0) velocities_ = zero_state();
}

void Sgd::update() {
  for (std::size_t i = 0; i < parameters().size(); ++i) {
    const Tensor& weight = parameters()[i];
    Tensor change = weight.grad();
    if (!change.defined()) continue;
    if (options_.weight_decay != 0) change = change + weight * options_.weight_decay;
    if (options_.momentum != 0) {
      change = velocities_[i].copy_from(velocities_[i] * options_.momentum + change);
    }
    weight -= change * rate();
  }
}

AdamW::AdamW(std::vector<Tensor> parameters, const AdamWOptions& options)
    : Optimizer(std::move(parameters), options.learning_rate),
      options_(options),
      // A float32 count stops at 2^24, long after the correction has become 1.
      steps_(zeros({}, DType::Float32, device())),
      first_moments_(zero_state()),
      second_moments_(zero_state()) {
  require_range("beta1", options.beta1, 1);
  require_range("beta2", options.beta2, 1);
  require_range("epsilon", options.epsilon);
  require_range("weight decay", options.weight_decay);
}

void AdamW::update() {
  std::vector inputs{rate(), steps_};
  std::vector<Tensor> outputs;
  for (std::size_t i = 0; i < parameters().size(); ++i) {
    const Tensor& weight = parameters()[i];
    if (!weight.grad().defined()) continue;
    const auto in_memory_order = [order = weight.layout().memory_order()](const Tensor& tensor) {
      return tensor.permute(order).contiguous();
    };
    const Tensor w = in_memory_order(weight);
    const Tensor m = in_memory_order(first_moments_[i]);
    const Tensor v = in_memory_order(second_moments_[i]);
    inputs.insert(inputs.end(), {w, in_memory_order(weight.grad()), m, v});
    outputs.insert(outputs.end(), {w, m, v});
    ++weight.state()->storage->version;
  }
  if (outputs.empty()) return;
  steps_ += 1;
  detail::evaluate(
      primitive::AdamW{options_.beta1, options_.beta2, options_.epsilon, options_.weight_decay},
      inputs, outputs);
}

}  // namespace stoker
