#include <stoker/device/layout.h>

#include <utility>

namespace stoker {

Layout Layout::contiguous(DType dtype, const Shape& shape) {
  shape.count();  // Refuses shapes whose strides would overflow.
  Layout layout{.dtype = dtype, .shape = shape, .strides = shape};
  std::int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    layout.strides[axis] = stride;
    if (shape[axis] > 0) stride *= shape[axis];
  }
  return layout;
}

bool Layout::is_contiguous() const {
  std::int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != stride) return count() == 0;
    stride *= shape[axis];
  }
  return true;
}

std::int64_t Layout::span_bytes() const {
  std::int64_t last = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0) return 0;
    last += (shape[axis] - 1) * strides[axis];
  }
  return (last + 1) * size_of(dtype);
}

Layout Layout::permuted(const Shape& axes) const {
  Layout result = *this;
  for (int i = 0; i < axes.rank(); ++i) {
    result.shape[i] = shape[static_cast<int>(axes[i])];
    result.strides[i] = strides[static_cast<int>(axes[i])];
  }
  return result;
}

Layout Layout::part(int first, int last) const {
  return {dtype, shape.part(first, last), strides.part(first, last), offset};
}

Shape Layout::memory_order() const {
  Shape order;
  for (int axis = 0; axis < shape.rank(); ++axis) order.push_back(axis);
  const auto stride = [&](int place) { return strides[static_cast<int>(order[place])]; };
  const auto movable = [&](int axis) { return shape[axis] > 1 && strides[axis] > 0; };
  for (int i = 0; i < order.rank(); ++i) {
    for (int j = i + 1; j < order.rank(); ++j) {
      if (movable(i) && movable(j) && stride(i) < stride(j)) std::swap(order[i], order[j]);
    }
  }
  return order;
}

Layout Layout::coalesced() const {
  Layout result{.dtype = dtype, .offset = offset};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    const int last = result.shape.rank() - 1;
    if (last >= 0 && result.strides[last] == strides[axis] * shape[axis]) {
      result.shape[last] *= shape[axis];
      result.strides[last] = strides[axis];
    } else {
      result.shape.push_back(shape[axis]);
      result.strides.push_back(strides[axis]);
    }
  }
  if (result.shape.rank() == 0) result.shape = result.strides = {1};
  return result;
}

}  // namespace stoker
