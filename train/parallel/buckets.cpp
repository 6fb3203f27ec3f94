#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/internal/state.h>
#include <stoker/tensor/recorded_step.h>
#include <stoker/train/parallel/buckets.h>

#include <ranges>

namespace stoker {

Buckets::Buckets(const std::vector<Tensor>& parameters, bool accumulate) : accumulate_(accumulate) {
  const auto room_for = [](const Tensor& weight) { return round_up(weight.count(), 16); };
  auto left =
      parameters | std::views::filter(&Tensor::requires_grad) | std::ranges::to<std::vector>();
  std::int64_t total = 0;
  for (const Tensor& weight : left) total += room_for(weight);
  // Each costs a round of messages, and only the last cannot overlap with the backward pass.
  const auto enough = std::max<std::int64_t>(1 << 17, total / 8);
  do {
    std::vector<Tensor> members;
    std::int64_t size = 0;
    for (; !left.empty() && size < enough; left.pop_back())
      size += room_for(members.emplace_back(left.back()));
    const Tensor& bucket = buckets_.emplace_back(
        zeros({size + (left.empty() ? 1 : 0)}, DType::Float32, parameters.front().device()));
    std::int64_t offset = 0;
    for (const Tensor& weight : members) {
      parts_.emplace_back(weight, detail::restride(bucket, {DType::Float32, weight.shape(),
                                                            weight.strides(), offset}));
      offset += room_for(weight);
    }
  } while (!left.empty());
  loss_ = detail::restride(buckets_.back(), {.offset = buckets_.back().count() - 1});
}

void Buckets::collect(const Tensor& loss, const std::function<void()>& on_full) const {
  const NoGrad no_grad;
  const auto put = [this](const Tensor& part, const Tensor& value) {
    if (value.defined()) {
      accumulate_ ? part += value : part.copy_from(value);
    } else if (!accumulate_) {
      part.fill(0);
    }
  };
  put(loss_, loss.detach().reshape({}));
  for (const auto& [weight, part] : parts_) {
    put(part, weight.grad());
    weight.set_grad({});
  }
  for (const Tensor& bucket : buckets_) when_written(bucket, on_full);
}

void Buckets::hand_back() const {
  for (const auto& [weight, part] : parts_) weight.set_grad(part);
}

void Buckets::clear() const {
  for (const Tensor& bucket : buckets_) bucket.fill(0);
}

}  // namespace stoker
