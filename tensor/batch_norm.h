#pragma once

#include <stoker/tensor/tensor.h>

namespace stoker {

/// One value for each channel.
struct BatchNormWeights {
  Tensor gamma;
  Tensor beta;
  Tensor running_mean;
  Tensor running_variance;
};

struct BatchNormOptions {
  bool training = true;
  float momentum = 0.1F;
  float epsilon = 1e-5F;
};

/// Normalises each channel of N x C or N x C x H x W, as PyTorch does. Training uses the batch's
/// statistics and moves the running ones towards them, in place; evaluation uses the running ones.
Tensor batch_norm(const Tensor& input, const BatchNormWeights& weights,
                  const BatchNormOptions& options = {});

}  // namespace stoker
