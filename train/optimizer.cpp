#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/internal/recorder.h>
#include <stoker/tensor/reductions.h>
#include <stoker/train/internal/named_tensors.h>
#include <stoker/train/optimizer.h>

#include <cmath>
#include <format>
#include <map>
#include <unordered_set>

namespace stoker {
namespace {

void require_range(std::string_view name, double value, double limit = INFINITY) {
  if (!(value >= 0 && value < limit)) {
    fail("the {} is {}, and must be at least 0 and below {}", name, value, limit);
  }
}

/// What decays without new gradients would end in denormals, on which CPUs are very slow.
Tensor without_dust(const Tensor& x) { return x * sign(relu(abs(x) - 1e-30)); }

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

void Optimizer::load_state(const Record& values) { copy_by_name(values, state_); }

std::vector<Tensor> Optimizer::add_state(const std::string& name) {
  std::vector<Tensor> tensors;
  for (const auto& parameter : parameters_) {
    tensors.push_back(zeros_like(parameter));
    state_.add(std::format("{}.{}", name, tensors.size() - 1), tensors.back());
  }
  return tensors;
}

Tensor Optimizer::add_counter(const std::string& name) {
  state_.add(name, zeros({}, DType::Float32, device()));
  return state_[name];
}

Tensor Optimizer::decayed_gradient(const Tensor& weight, const WeightDecay& decay) {
  return decay.of(weight) == 0 ? weight.grad() : weight.grad() + weight * decay.of(weight);
}

Sgd::Sgd(std::vector<Tensor> parameters, const SgdOptions& options)
    : Optimizer(std::move(parameters), options.learning_rate), options_(options) {
  require_range("momentum", options.momentum, 1);
  require_range("weight decay", options.weight_decay.strength);
  if (options.momentum != 0) velocities_ = add_state("velocity");
}

void Sgd::update() {
  for (std::size_t i = 0; i < parameters().size(); ++i) {
    const Tensor& weight = parameters()[i];
    if (!weight.grad().defined()) continue;
    Tensor change = decayed_gradient(weight, options_.weight_decay);
    if (options_.momentum != 0) {
      const Tensor velocity = velocities_[i].copy_from(velocities_[i] * options_.momentum + change);
      change = options_.nesterov ? change + velocity * options_.momentum : velocity;
    }
    weight -= change * rate();
  }
}

AdamW::AdamW(std::vector<Tensor> parameters, const AdamWOptions& options, bool is_decoupled)
    : Optimizer(std::move(parameters), options.learning_rate),
      options_(options),
      is_decoupled_(is_decoupled),
      // A float32 count stops at 2^24, long after the correction has become 1.
      steps_(add_counter("steps")),
      first_moments_(add_state("first_moment")),
      second_moments_(add_state("second_moment")) {
  require_range("beta1", options.beta1, 1);
  require_range("beta2", options.beta2, 1);
  require_range("epsilon", options.epsilon);
  require_range("weight decay", options.weight_decay.strength);
}

void AdamW::update() {
  struct Operands {
    std::vector<Tensor> inputs, outputs;
  };
  std::map<float, Operands> by_decay;
  for (std::size_t i = 0; i < parameters().size(); ++i) {
    const Tensor& weight = parameters()[i];
    if (!weight.grad().defined()) continue;
    const auto in_memory_order = [order = weight.layout().memory_order()](const Tensor& tensor) {
      return tensor.permute(order).contiguous();
    };
    const Tensor w = in_memory_order(weight);
    const Tensor g = in_memory_order(
        is_decoupled_ ? weight.grad() : decayed_gradient(weight, options_.weight_decay));
    const Tensor m = in_memory_order(first_moments_[i]);
    const Tensor v = in_memory_order(second_moments_[i]);
    auto& [inputs, outputs] = by_decay[is_decoupled_ ? options_.weight_decay.of(weight) : 0];
    if (inputs.empty()) inputs = {rate(), steps_};
    inputs.insert(inputs.end(), {w, g, m, v});
    outputs.insert(outputs.end(), {w, m, v});
    ++weight.state()->storage->version;
  }
  if (!by_decay.empty()) steps_ += 1;
  for (const auto& [decay, operands] : by_decay) {
    detail::evaluate(primitive::AdamW{options_.beta1, options_.beta2, options_.epsilon, decay},
                     operands.inputs, operands.outputs);
  }
}

RmsProp::RmsProp(std::vector<Tensor> parameters, const RmsPropOptions& options)
    : Optimizer(std::move(parameters), options.learning_rate),
      options_(options),
      squares_(add_state("square")) {
  require_range("alpha", options.alpha, 1);
  require_range("epsilon", options.epsilon);
  require_range("momentum", options.momentum, 1);
  require_range("weight decay", options.weight_decay.strength);
  if (options.momentum != 0) velocities_ = add_state("velocity");
}

void RmsProp::update() {
  for (std::size_t i = 0; i < parameters().size(); ++i) {
    const Tensor& weight = parameters()[i];
    if (!weight.grad().defined()) continue;
    const Tensor g = decayed_gradient(weight, options_.weight_decay);
    squares_[i].copy_from(
        without_dust(squares_[i] * options_.alpha + g * g * (1 - options_.alpha)));
    Tensor change = g / (sqrt(squares_[i]) + options_.epsilon);
    if (options_.momentum != 0)
      change = velocities_[i].copy_from(without_dust(velocities_[i] * options_.momentum + change));
    weight -= change * rate();
  }
}

void clip_gradients(const std::vector<Tensor>& parameters, double most) {
  require_range("longest gradient", most);
  const NoGrad no_grad;
  Tensor total;
  for (const Tensor& weight : parameters) {
    if (!weight.grad().defined()) continue;
    const Tensor part = sum(pow(weight.grad().permute(weight.grad().layout().memory_order()), 2));
    total = total.defined() ? total + part : part;
  }
  if (!total.defined()) return;
  const Tensor factor = minimum(most / (sqrt(total) + 1e-6), 1);
  for (const Tensor& weight : parameters) {
    if (weight.grad().defined()) weight.set_grad(weight.grad() * factor);
  }
}

}  // namespace stoker
