#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/matmul.h>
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

Tensor ReLU::forward(const Tensor& input) { return relu(input); }

Tensor Flatten::forward(const Tensor& input) {
  return input.rank() == 1 ? input.unsqueeze(1) : input.flatten(1);
}

Tensor Sequential::forward(const Tensor& input) {
  Tensor value = input;
  for (const auto& [name, layer] : parts()) value = layer->forward(value);
  return value;
}

}  // namespace stoker
