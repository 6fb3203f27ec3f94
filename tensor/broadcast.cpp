#include <stoker/tensor/internal/broadcast.h>
#include <stoker/tensor/reductions.h>

namespace stoker::detail {

Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (int i = 0; i < shorter.rank(); ++i) {
    auto& size = result[result.rank() - shorter.rank() + i];
    if (size == 1) size = shorter[i];
    if (shorter[i] != 1 && shorter[i] != size) {
      fail("{}: the shapes {} and {} do not broadcast", operation, a, b);
    }
  }
  return result;
}

Layout broadcast_layout(std::string_view operation, const Layout& layout, const Shape& shape) {
  if (layout.shape == shape) return layout;
  if (broadcast_shapes(operation, layout.shape, shape) != shape) {
    fail("{}: the shape {} does not broadcast to {}", operation, layout.shape, shape);
  }
  Layout result{layout.dtype, shape, shape, layout.offset};
  const int added = shape.rank() - layout.shape.rank();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool repeated = axis < added || layout.shape[axis - added] != shape[axis];
    result.strides[axis] = repeated ? 0 : layout.strides[axis - added];
  }
  return result;
}

Tensor sum_to(const Tensor& gradient, const Shape& shape) {
  const int added = gradient.rank() - shape.rank();
  Shape axes;
  for (int axis = 0; axis < gradient.rank(); ++axis) {
    const auto wanted = axis < added ? 1 : shape[axis - added];
    if (gradient.size(axis) != wanted) axes.push_back(axis);
  }
  return (axes.rank() == 0 ? gradient : sum(gradient, axes)).reshape(shape);
}

void evaluate_elementwise(std::string_view operation, const Primitive& primitive,
                          const std::vector<Tensor>& inputs, const Tensor& output) {
  const Shape order = output.layout().memory_order();
  const auto walked = [&](const Tensor& tensor) {
    const Layout layout = broadcast_layout(operation, tensor.layout(), output.shape());
    return restride(tensor, layout.permuted(order).coalesced());
  };
  std::vector<Tensor> sources;
  sources.reserve(inputs.size());
  for (const auto& input : inputs) sources.push_back(walked(input));
  evaluate(primitive, sources, {walked(output)});
}

Tensor allocate_result(std::string_view operation, const std::vector<Tensor>& inputs, DType dtype) {
  Shape shape;
  const Tensor* largest = &inputs.front();
  for (const auto& input : inputs) {
    shape = broadcast_shapes(operation, shape, input.shape());
    if (input.layout().span_bytes() > largest->layout().span_bytes()) largest = &input;
  }
  return allocate_like(broadcast_layout(operation, largest->layout(), shape), dtype,
                       inputs.front().device());
}

}  // namespace stoker::detail
