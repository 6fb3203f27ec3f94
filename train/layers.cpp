#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/dropout.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/indexing.h>
#include <stoker/tensor/layer_norm.h>
#include <stoker/tensor/matmul.h>
#include <stoker/tensor/reductions.h>
#include <stoker/train/layers.h>

#include <cmath>

namespace stoker {
namespace {

Tensor starting_weights(const Shape& shape, std::int64_t inputs, Random& random) {
  const float bound = 1 / std::sqrt(static_cast<float>(std::max<std::int64_t>(inputs, 1)));
  return uniform(shape, -bound, bound, random);
}

}  // namespace

Linear::Linear(std::int64_t inputs, std::int64_t outputs, Random& random, bool with_bias) {
  // Transposed in memory, which is how the forward product reads it fastest.
  weight = add_parameter("weight", starting_weights({inputs, outputs}, inputs, random).transpose());
  if (with_bias) bias = add_parameter("bias", starting_weights({outputs}, inputs, random));
}

Tensor Linear::forward(const Tensor& input) { return linear(input, weight, bias); }

Conv2d::Conv2d(std::int64_t inputs, std::int64_t outputs, Random& random,
               const Conv2dOptions& options)
    : slide_{options.stride, options.padding} {
  const Shape filter{options.size.height, options.size.width, inputs};
  const Tensor filters = starting_weights(filter.batched(outputs), filter.count(), random);
  weight = add_parameter("weight", filters.permute({0, 3, 1, 2}));
  if (options.bias) {
    bias = add_parameter("bias", starting_weights({outputs}, filter.count(), random));
  }
}

Tensor Conv2d::forward(const Tensor& input) {
  const Tensor output = conv2d(input, weight, slide_);
  return bias.defined() ? output + bias.reshape({-1, 1, 1}) : output;
}

BatchNorm::BatchNorm(std::int64_t channels)
    : weights{add_parameter("weight", ones({channels})), add_parameter("bias", zeros({channels})),
              add_buffer("running_mean", zeros({channels})),
              add_buffer("running_var", ones({channels}))} {}

Tensor BatchNorm::forward(const Tensor& input) {
  return batch_norm(input, weights, {.training = is_training()});
}

LayerNorm::LayerNorm(std::int64_t width, bool with_bias)
    : weight(add_parameter("weight", ones({width}))),
      bias(with_bias ? add_parameter("bias", zeros({width})) : Tensor()) {}

Tensor LayerNorm::forward(const Tensor& input) { return layer_norm(input, weight, bias); }

Embedding::Embedding(std::int64_t count, std::int64_t width, Random& random)
    : weight(add_parameter("weight", normal({count, width}, random))) {}

Tensor Embedding::forward(const Tensor& input) { return take(weight, input); }

Dropout::Dropout(double probability, Random& random)
    : probability_(probability), generator_(add_generator("generator", random)) {}

Tensor Dropout::forward(const Tensor& input) {
  return is_training() ? dropout(input, probability_, generator_) : input;
}

Tensor GlobalAveragePool::forward(const Tensor& input) {
  if (input.rank() != 4) fail("a global pool takes N x C x H x W, and got {}", input.shape());
  return mean(input.permute({0, 2, 3, 1}), {1, 2});
}

Tensor ReLU::forward(const Tensor& input) { return relu(input); }

Tensor Flatten::forward(const Tensor& input) {
  return input.rank() == 1 ? input.unsqueeze(1) : input.flatten(1);
}

Tensor Sequential::forward(const Tensor& input) {
  Tensor value = input;
  for (const auto& [name, layer] : parts()) value = layer->forward(value);
  return value;
}

std::string Sequential::head_name() const {
  std::vector<std::string> weighted;
  for (const auto& [name, layer] : parts()) {
    if (layer->state().field_count() > 0) weighted.push_back(name);
  }
  return weighted.size() > 1 ? weighted.back() : "";
}

void Sequential::freeze_body() {
  const std::string head = head_name();
  if (head.empty())
    fail("this model has no head apart from its body, so nothing would be left to train");
  for (const auto& [name, layer] : parts()) {
    if (name == head) break;
    const auto weights = layer->parameters();
    for (const Tensor& weight : weights) weight.set_requires_grad(false);
    if (!weights.empty()) layer->set_training(false);
  }
}

Tensor Residual::forward(const Tensor& input) {
  const Tensor change = Sequential::forward(input);
  if (change.shape() != input.shape())
    fail("a residual block turns {} into {}, and must keep the shape", input.shape(),
         change.shape());
  return input + change;
}

}  // namespace stoker
