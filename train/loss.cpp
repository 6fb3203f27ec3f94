#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/internal/state.h>
#include <stoker/tensor/reductions.h>
#include <stoker/train/loss.h>

namespace stoker {

Tensor cross_entropy(const Tensor& logits, const Tensor& labels) {
  detail::require_dtype("cross_entropy", logits);
  if (logits.rank() == 2 && logits.count() > 0 && labels.shape() == logits.shape() &&
      labels.dtype() == DType::Float32) {
    return -mean(sum(labels * log_softmax(logits), {1}));
  }
  if (logits.rank() != 2 || logits.count() == 0 || labels.shape() != Shape{logits.size(0)} ||
      is_floating(labels.dtype())) {
    fail(
        "cross_entropy takes logits [N, C] and integer labels [N] or float32 shares [N, C], and "
        "got {} and {} {}",
        logits.shape(), labels.dtype(), labels.shape());
  }
  const Tensor losses = empty(labels.shape(), DType::Float32, logits.device());
  const Tensor slopes = empty(logits.shape(), DType::Float32, logits.device());
  detail::evaluate(primitive::CrossEntropy{},
                   {logits.detach().contiguous(), labels.to(DType::Int64).contiguous()},
                   {losses, slopes});
  return mean(with_gradient(losses, {logits}, [slopes](const Tensor& g) {
    return std::vector{slopes * g.unsqueeze(1)};
  }));
}

Tensor mean_squared_error(const Tensor& output, const Tensor& target) {
  // Broadcasting [N, 1] against [N] would compare every pair.
  if (output.shape() != target.shape())
    fail("mean_squared_error takes two tensors of one shape, and got {} and {}", output.shape(),
         target.shape());
  const Tensor difference = output - target.to(DType::Float32);
  return mean(difference * difference);
}

}  // namespace stoker
