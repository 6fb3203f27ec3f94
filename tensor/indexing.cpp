#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/indexing.h>
#include <stoker/tensor/internal/state.h>

namespace stoker {

using namespace detail;

Tensor take(const Tensor& x, const Tensor& indices, int axis) {
  axis = checked_axis("take", axis, x.shape());
  if (is_floating(indices.dtype()) || indices.dtype() == DType::Bool) {
    fail("take: the indices are {} and must be integers", indices.dtype());
  }
  const Tensor list = indices.to(DType::Int64).contiguous().flatten();
  const Shape before = x.shape().part(0, axis);
  const Shape after = x.shape().part(axis + 1, x.rank());
  const Shape whole{before.count(), x.size(axis), after.count()};
  const Shape taken{before.count(), list.count(), after.count()};
  const Tensor y = empty(taken, x.dtype(), x.device());
  evaluate(primitive::Gather{}, {x.detach().contiguous().reshape(whole), list}, {y});

  Shape shape = before;
  for (const auto size : indices.shape()) shape.push_back(size);
  for (const auto size : after) shape.push_back(size);
  return with_gradient(y.reshape(shape), {x, list}, [=, from = x.shape()](const Tensor& g) {
    const Tensor dx = empty(whole, DType::Float32, g.device());
    evaluate(primitive::ScatterAdd{}, {g.contiguous().reshape(taken), list}, {dx});
    return std::vector{dx.reshape(from), Tensor()};
  });
}

Tensor concatenate(const std::vector<Tensor>& parts, int axis) {
  if (parts.empty()) fail("concatenate: there are no tensors to join");
  const Tensor& first = parts.front();
  axis = checked_axis("concatenate", axis, first.shape());
  std::vector<std::int64_t> starts{0};
  Shape shape = first.shape();
  for (const auto& part : parts) {
    if (part.rank() == shape.rank()) shape[axis] = part.size(axis);
    if (part.shape() != shape || part.dtype() != first.dtype() || part.device() != first.device()) {
      fail("concatenate: {} {} on {} does not join {} {} on {} along axis {}", part.dtype(),
           part.shape(), part.device(), first.dtype(), first.shape(), first.device(), axis);
    }
    starts.push_back(starts.back() + shape[axis]);
  }
  shape[axis] = starts.back();
  const auto split = [=](const Tensor& joined) {
    std::vector<Tensor> pieces;
    for (std::size_t i = 1; i < starts.size(); ++i) {
      pieces.push_back(joined.slice(axis, starts[i - 1], starts[i]));
    }
    return pieces;
  };
  const Tensor joined = empty(shape, first.dtype(), first.device());
  const auto pieces = split(joined);
  for (std::size_t i = 0; i < parts.size(); ++i) pieces[i].copy_from(parts[i].detach());
  return with_gradient(joined, parts, split);
}

Tensor stack(const std::vector<Tensor>& parts, int axis) {
  std::vector<Tensor> rows;
  rows.reserve(parts.size());
  for (const auto& part : parts) {
    if (part.shape() != parts.front().shape()) {
      fail("stack: the shapes {} and {} differ", parts.front().shape(), part.shape());
    }
    rows.push_back(part.unsqueeze(axis));
  }
  return concatenate(rows, axis);
}

}  // namespace stoker
