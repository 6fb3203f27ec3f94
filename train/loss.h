#pragma once

#include <stoker/tensor/tensor.h>

namespace stoker {

/// The mean over the batch of -log softmax(logits)[label], for logits [N, C] and integer labels
/// [N]. Labels may also be float32 [N, C]: each class's share, as `MixUp` and `CutMix` give.
Tensor cross_entropy(const Tensor& logits, const Tensor& labels);

/// The mean of the squared differences, for two tensors of one shape.
Tensor mean_squared_error(const Tensor& output, const Tensor& target);

}  // namespace stoker
