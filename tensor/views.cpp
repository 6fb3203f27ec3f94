#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/internal/broadcast.h>

#include <algorithm>
#include <optional>
#include <utility>

namespace stoker {

using namespace detail;

namespace {

template <class Undo>
Tensor view(const Tensor& base, const Layout& layout, Undo undo) {
  Tensor result = restride(base, layout);
  if (!base.requires_grad()) return result;
  return with_gradient(result, {base}, [undo](const Tensor& g) { return std::vector{undo(g)}; });
}

Shape resolve_sizes(const Shape& from, Shape to) {
  const Shape asked = to;
  if (auto* open = std::ranges::find(to, -1); open != to.end()) {
    *open = 1;
    if (to.count() > 0) *open = from.count() / to.count();
  }
  if (to.count() != from.count()) {
    fail("reshape: the shape {} has {} elements and cannot become {}", from, from.count(), asked);
  }
  return to;
}

/// A view exists if each new axis falls within one evenly strided run of the old ones.
std::optional<Layout> reshaped(const Layout& layout, const Shape& shape) {
  Layout result = Layout::contiguous(layout.dtype, shape);
  result.offset = layout.offset;
  if (layout.is_contiguous()) return result;
  Layout runs = layout.coalesced();
  int run = runs.shape.rank() - 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (runs.shape[run] == 1 && run > 0) --run;
    if (runs.shape[run] % shape[axis] != 0) return std::nullopt;
    result.strides[axis] = runs.strides[run];
    runs.shape[run] /= shape[axis];
    runs.strides[run] *= shape[axis];
  }
  return result;
}

}  // namespace

Tensor Tensor::detach() const { return restride(*this, layout()); }

Tensor Tensor::reshape(const Shape& shape) const {
  const auto target = reshaped(layout(), resolve_sizes(this->shape(), shape));
  if (!target) return contiguous().reshape(shape);
  return view(*this, *target, [from = this->shape()](const Tensor& g) { return g.reshape(from); });
}

Tensor Tensor::flatten(int first_axis) const {
  const int first = rank() == 0 ? 0 : checked_axis("flatten", first_axis, shape());
  Shape sizes = shape().part(0, first);
  sizes.push_back(shape().part(first, rank()).count());
  return reshape(sizes);
}

Tensor Tensor::permute(const Shape& axes) const {
  Shape order;
  for (const auto axis : axes) {
    order.push_back(checked_axis("permute", static_cast<int>(axis), shape()));
  }
  Shape inverse;
  for (int axis = 0; axis < rank(); ++axis) {
    if (order.rank() != rank() || std::ranges::count(order, axis) != 1) {
      fail("permute: {} must name each axis of the shape {} once", axes, shape());
    }
    inverse.push_back(std::ranges::find(order, axis) - order.begin());
  }
  return view(*this, layout().permuted(order),
              [inverse](const Tensor& g) { return g.permute(inverse); });
}

Tensor Tensor::transpose(int first, int second) const {
  Shape axes;
  for (int axis = 0; axis < rank(); ++axis) axes.push_back(axis);
  std::swap(axes[checked_axis("transpose", first, shape())],
            axes[checked_axis("transpose", second, shape())]);
  return permute(axes);
}

Tensor Tensor::slice(int axis, std::int64_t start, std::int64_t stop, std::int64_t step) const {
  axis = checked_axis("slice", axis, shape());
  if (step < 1) fail("slice: the step is {} and must be positive", step);
  const auto length = shape()[axis];
  const auto bounded = [&](std::int64_t index) {
    return std::clamp<std::int64_t>(index < 0 ? index + length : index, 0, length);
  };
  Layout part = layout();
  part.shape[axis] = ceil_div(std::max<std::int64_t>(bounded(stop) - bounded(start), 0), step);
  if (part.shape[axis] > 0) part.offset += bounded(start) * part.strides[axis];
  if (part.shape[axis] > 1) part.strides[axis] *= step;
  return view(*this, part, [=, whole = shape()](const Tensor& g) {
    Tensor spread = zeros(whole, DType::Float32, g.device());
    spread.slice(axis, start, stop, step).copy_from(g);
    return spread;
  });
}

Tensor Tensor::select(int axis, std::int64_t index) const {
  const auto length = shape()[checked_axis("select", axis, shape())];
  if (index < -length || index >= length) {
    fail("select: the index {} is outside axis {} of the shape {}", index, axis, shape());
  }
  if (index < 0) index += length;
  return slice(axis, index, index + 1).squeeze(axis);
}

Tensor Tensor::expand(const Shape& shape) const {
  shape.count();  // Refuses negative sizes.
  return view(*this, broadcast_layout("expand", layout(), shape),
              [from = this->shape()](const Tensor& g) { return sum_to(g, from); });
}

Tensor Tensor::squeeze(int axis) const {
  const int place = checked_axis("squeeze", axis, shape());
  if (shape()[place] != 1) fail("squeeze: axis {} of the shape {} is not of size 1", axis, shape());
  Shape sizes = shape();
  sizes.erase(place);
  return reshape(sizes);
}

Tensor Tensor::unsqueeze(int axis) const {
  if (axis < -rank() - 1 || axis > rank()) {
    fail("unsqueeze: the shape {} has no place {} for an axis", shape(), axis);
  }
  Shape sizes = shape();
  sizes.insert(axis < 0 ? axis + rank() + 1 : axis, 1);
  return reshape(sizes);
}

}  // namespace stoker
