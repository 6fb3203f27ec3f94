#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/internal/state.h>
#include <stoker/tensor/reductions.h>

#include <algorithm>
#include <utility>

namespace stoker {

using namespace detail;
using primitive::ReduceOp;

namespace {

/// A tensor's axes, split into those that stay and those that are reduced.
class Split {
 public:
  Split(std::string_view operation, const Tensor& x, const Shape& axes)
      : operation_(operation), x_(x.detach()), with_ones_(x.shape()) {
    require_dtype(operation, x);
    Shape chosen;
    for (const auto axis : axes) {
      const int place = checked_axis(operation, static_cast<int>(axis), x.shape());
      if (std::ranges::count(chosen, place) > 0) fail("{}: {} repeats an axis", operation, axes);
      chosen.push_back(place);
    }
    const auto is_reduced = [&](auto axis) {
      return axes.rank() == 0 || std::ranges::count(chosen, axis) > 0;
    };
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (is_reduced(axis)) continue;
      order_.push_back(axis);
      kept_.push_back(x.size(axis));
    }
    for (const auto axis : x.layout().memory_order()) {
      if (!is_reduced(axis)) continue;
      order_.push_back(axis);
      length_ *= std::exchange(with_ones_[static_cast<int>(axis)], 1);
    }
  }

  std::int64_t length() const { return length_; }
  const Shape& with_ones() const { return with_ones_; }

  Tensor reduce(ReduceOp op, bool keep_axes) const {
    if (op != ReduceOp::Sum && length_ == 0) {
      fail("{}: the shape {} has no elements to choose from", operation_, x_.shape());
    }
    const Tensor result =
        empty(kept_, op == ReduceOp::ArgMax ? DType::Int64 : DType::Float32, x_.device());
    evaluate(primitive::Reduce{op, order_.rank() - kept_.rank()}, {x_.permute(order_)}, {result});
    return keep_axes ? result.reshape(with_ones_) : result;
  }

 private:
  std::string_view operation_;
  Tensor x_;
  Shape order_;
  Shape kept_;
  Shape with_ones_;
  std::int64_t length_ = 1;
};

}  // namespace

Tensor sum(const Tensor& x, const Shape& axes, bool keep_axes) {
  const Split split("sum", x, axes);
  return with_gradient(split.reduce(ReduceOp::Sum, keep_axes), {x},
                       [from = split.with_ones(), to = x.shape()](const Tensor& g) {
                         return std::vector{g.reshape(from).expand(to)};
                       });
}

Tensor mean(const Tensor& x, const Shape& axes, bool keep_axes) {
  const auto length = Split("mean", x, axes).length();
  return sum(x, axes, keep_axes) / length;
}

Tensor variance(const Tensor& x, const Shape& axes, bool keep_axes) {
  const Tensor deviation = x - mean(x, axes, true);
  return mean(deviation * deviation, axes, keep_axes);
}

Tensor max(const Tensor& x, const Shape& axes, bool keep_axes) {
  const Split split("max", x, axes);
  const Tensor y = split.reduce(ReduceOp::Max, keep_axes);
  return with_gradient(y, {x}, [=, shape = split.with_ones()](const Tensor& g) {
    const Tensor chosen = equal(x, y.reshape(shape)).to(DType::Float32);
    return std::vector{chosen * (g.reshape(shape) / sum(chosen, axes, true))};
  });
}

Tensor min(const Tensor& x, const Shape& axes, bool keep_axes) {
  require_dtype("min", x);
  return -max(-x, axes, keep_axes);
}

Tensor argmax(const Tensor& x, int axis) {
  return Split("argmax", x, {axis}).reduce(ReduceOp::ArgMax, false);
}

Tensor argmin(const Tensor& x, int axis) {
  require_dtype("argmin", x);
  return argmax(-x.detach(), axis);
}

Tensor softmax(const Tensor& x, int axis) {
  const Tensor powers = exp(x - max(x.detach(), {axis}, true));
  return powers / sum(powers, {axis}, true);
}

Tensor log_softmax(const Tensor& x, int axis) {
  const Tensor shifted = x - max(x.detach(), {axis}, true);
  return shifted - log(sum(exp(shifted), {axis}, true));
}

}  // namespace stoker
