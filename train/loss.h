#pragma once

#include <stoker/tensor/tensor.h>

namespace stoker {

/// The mean over the batch of -log softmax(logits)[label], for logits [N, C] and integer labels
/// [N], or [N, T, C] and [N, T]. Labels may also be float32 [N, C]: each class's share, as `MixUp`
/// and `CutMix` give.
Tensor cross_entropy(const Tensor& logits, const Tensor& labels);

/// Judges each logit by itself, through a sigmoid. Targets are from 0 to 1 and have the logits'
/// shape, or are class numbers [N] for logits [N, C].
Tensor binary_cross_entropy(const Tensor& logits, const Tensor& targets);

/// Either of those, softened or weighted.
struct ClassLoss {
  /// This share of each label is spread evenly over the classes; if `binary`, over yes and no.
  float smoothing = 0;
  /// One for each class, on the logits' device. The mean is still over the samples, so that it does
  /// not depend on how they are batched.
  Tensor class_weights = {};
  bool binary = false;

  Tensor operator()(const Tensor& logits, const Tensor& labels) const;
};

/// The mean of the squared differences, for two tensors of one shape.
Tensor mean_squared_error(const Tensor& output, const Tensor& target);

/// Half of that for differences up to `delta`, and a straight line beyond.
struct HuberLoss {
  float delta = 1;

  Tensor operator()(const Tensor& output, const Tensor& target) const;
};

}  // namespace stoker
