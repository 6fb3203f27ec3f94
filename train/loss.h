#pragma once

#include <stoker/tensor/tensor.h>

namespace stoker {

/// The mean over the batch of -log softmax(logits)[label], for logits [N, C] and integer labels
/// [N].
Tensor cross_entropy(const Tensor& logits, const Tensor& labels);

}  // namespace stoker
