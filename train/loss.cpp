#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/indexing.h>
#include <stoker/tensor/internal/state.h>
#include <stoker/tensor/reductions.h>
#include <stoker/train/loss.h>

namespace stoker {
namespace {

Tensor difference_of(std::string_view loss, const Tensor& output, const Tensor& target) {
  // Broadcasting [N, 1] against [N] would compare every pair.
  if (output.shape() != target.shape())
    fail("{} takes two tensors of one shape, and got {} and {}", loss, output.shape(),
         target.shape());
  return output - target.to(DType::Float32);
}

/// Labels in the shape of the logits.
Tensor shares_of(const Tensor& labels, const Tensor& logits) {
  if (labels.shape() == logits.shape()) return labels.to(DType::Float32);
  if (logits.rank() < 2 || labels.shape() != logits.shape().part(0, logits.rank() - 1) ||
      (is_floating(labels.dtype()) && logits.size(-1) > 1)) {
    fail(
        "the logits are {}, and the labels are {} {}; they must be class numbers, or shares in the "
        "logits' shape",
        logits.shape(), labels.dtype(), labels.shape());
  }
  const auto classes = logits.size(-1);
  if (classes == 1) return labels.unsqueeze(-1).to(DType::Float32);
  // `take` refuses a label that is none.
  const Tensor numbers = arange(classes, DType::Float32, logits.device());
  return equal(take(numbers, labels).unsqueeze(-1), numbers).to(DType::Float32);
}

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Tensor& labels) {
  detail::require_dtype("cross_entropy", logits);
  if (logits.rank() == 3 && labels.shape() == logits.shape().part(0, 2)) {
    return cross_entropy(logits.reshape({-1, logits.size(2)}), labels.flatten());
  }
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

Tensor binary_cross_entropy(const Tensor& logits, const Tensor& targets) {
  return ClassLoss{.binary = true}(logits, targets);
}

Tensor ClassLoss::operator()(const Tensor& logits, const Tensor& labels) const {
  if (!(smoothing >= 0 && smoothing <= 1))
    fail("the label smoothing is {}, and must be from 0 to 1", smoothing);
  if (!binary && smoothing == 0 && !class_weights.defined()) return cross_entropy(logits, labels);
  const Tensor given = shares_of(labels, logits);
  const Tensor shares =
      given * (1 - smoothing) + smoothing / static_cast<float>(binary ? 2 : logits.size(-1));
  if (class_weights.defined() && class_weights.shape() != Shape{logits.size(-1)})
    fail("the class weights are {}, and the logits {}", class_weights.shape(), logits.shape());
  const Tensor weighted = class_weights.defined() ? shares * class_weights : shares;
  if (!binary) return -mean(sum(weighted * log_softmax(logits), {-1}));
  const Tensor x = logits.detach();
  const Tensor softplus =
      with_gradient(relu(x) + log(1 + exp(-abs(x))), {logits},
                    [x](const Tensor& g) { return std::vector{g * sigmoid(x)}; });
  return mean(weighted * (softplus - logits) + (1 - shares) * softplus);
}

Tensor mean_squared_error(const Tensor& output, const Tensor& target) {
  return mean(pow(difference_of("mean_squared_error", output, target), 2));
}

Tensor HuberLoss::operator()(const Tensor& output, const Tensor& target) const {
  if (!(delta > 0)) fail("Huber's delta is {}, and must be positive", delta);
  const Tensor size = abs(difference_of("HuberLoss", output, target));
  return mean(where(size < delta, size * size / 2, (size - delta / 2) * delta));
}

}  // namespace stoker
