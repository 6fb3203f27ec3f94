#include <stoker/tensor/autograd.h>
#include <stoker/tensor/batch_norm.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/internal/channels_last.h>

namespace stoker {

using namespace detail;

namespace {

void check_operands(const Tensor& input, const BatchNormWeights& weights, bool training) {
  require_dtype("batch_norm", input);
  if ((input.rank() != 2 && input.rank() != 4) || input.count() == 0) {
    fail("batch_norm: the input is {}, and must be N x C or N x C x H x W with no empty axis",
         input.shape());
  }
  for (const auto& weight :
       {weights.gamma, weights.beta, weights.running_mean, weights.running_variance}) {
    require_dtype("batch_norm", weight);
    if (weight.shape() != Shape{input.size(1)}) {
      fail("batch_norm: the input {} has {} channels, but a weight is {}", input.shape(),
           input.size(1), weight.shape());
    }
  }
  if (training && input.count() == input.size(1)) {
    fail("batch_norm: training on {} has one value a channel; use larger batches or drop_last",
         input.shape());
  }
}

Tensor per_channel(const Tensor& x) { return empty({x.size(3)}, DType::Float32, x.device()); }

/// The batch's mean and variance, after moving the running ones towards them.
std::pair<Tensor, Tensor> measure(const Tensor& x, const BatchNormWeights& weights,
                                  float momentum) {
  const NoGrad no_grad;
  const Tensor mean = per_channel(x);
  const Tensor variance = per_channel(x);
  evaluate(primitive::Moments{}, {x}, {mean, variance});
  const auto rows = static_cast<double>(x.shape().part(0, 3).count());
  weights.running_mean += (mean - weights.running_mean) * momentum;
  weights.running_variance +=
      (variance * (rows / (rows - 1)) - weights.running_variance) * momentum;
  return {mean, variance};
}

}  // namespace

Tensor batch_norm(const Tensor& input, const BatchNormWeights& weights,
                  const BatchNormOptions& options) {
  check_operands(input, weights, options.training);
  if (input.rank() == 2) {
    return batch_norm(input.unsqueeze(2).unsqueeze(3), weights, options).reshape(input.shape());
  }
  const Tensor x = to_channels_last(input);
  const Tensor gamma = weights.gamma.contiguous();
  const Tensor beta = weights.beta.contiguous();
  const auto statistics = options.training ? measure(x, weights, options.momentum)
                                           : std::pair{weights.running_mean.contiguous(),
                                                       weights.running_variance.contiguous()};
  const Tensor mean = statistics.first;
  const Tensor variance = statistics.second;
  const Tensor y = empty(x.shape(), DType::Float32, x.device());
  evaluate(primitive::BatchNorm{options.epsilon}, {x, mean, variance, gamma, beta}, {y});

  return to_channels_first(with_gradient(y, {x, gamma, beta, mean, variance}, [=](const Tensor& g) {
    const Tensor dy = g.contiguous();
    const Tensor dgamma = per_channel(x);
    const Tensor dbeta = per_channel(x);
    evaluate(primitive::BatchNormSums{options.epsilon}, {dy, x, mean, variance}, {dgamma, dbeta});
    Tensor dx;
    if (x.requires_grad() && options.training) {
      dx = empty(x.shape(), DType::Float32, x.device());
      evaluate(primitive::BatchNormGrad{options.epsilon},
               {dy, x, mean, variance, gamma, dgamma, dbeta}, {dx});
    } else if (x.requires_grad()) {
      dx = dy * (gamma / sqrt(variance + options.epsilon));
    }
    return std::vector{dx, dgamma, dbeta, Tensor(), Tensor()};
  }));
}

}  // namespace stoker
