#pragma once

#include <stoker/tensor/tensor.h>

namespace stoker {

/// One replica's gradients and loss in a few flat tensors, to be summed over all replicas. The last
/// parameters come first, as they do in the backward pass.
class Buckets {
 public:
  /// If they `accumulate`, each batch adds to them.
  Buckets(const std::vector<Tensor>& parameters, bool accumulate);

  const std::vector<Tensor>& tensors() const { return buckets_; }
  const Tensor& loss() const { return loss_; }

  /// Inside a recorded step: moves the gradients in. A replay calls `on_full` for each bucket in
  /// turn, as early as it can.
  void collect(const Tensor& loss, const std::function<void()>& on_full) const;
  /// Makes their parts the gradients.
  void hand_back() const;
  void clear() const;

 private:
  std::vector<Tensor> buckets_;
  std::vector<std::pair<Tensor, Tensor>> parts_;  // With each parameter, in its memory order.
  Tensor loss_;
  bool accumulate_;
};

}  // namespace stoker
