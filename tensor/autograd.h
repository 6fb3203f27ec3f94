#pragma once

#include <stoker/tensor/tensor.h>

#include <functional>
#include <vector>

namespace stoker {

/// While it lives, this thread's operations are not followed for gradients.
class NoGrad {
 public:
  NoGrad();
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;
  ~NoGrad();

 private:
  bool was_enabled_;
};

bool gradients_enabled();

/// From the gradient of an operation's result, that of each input. It may leave one undefined if
/// that input does not require it.
using Backward = std::function<std::vector<Tensor>(const Tensor& gradient)>;

/// Gives `result` as a differentiable function of `inputs`: how operations, and your own, join
/// autograd. `backward` may keep the inputs and `result`, and they must not change until it runs.
Tensor with_gradient(const Tensor& result, const std::vector<Tensor>& inputs, Backward backward);

}  // namespace stoker
