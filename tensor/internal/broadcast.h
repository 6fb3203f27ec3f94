#pragma once

#include <stoker/tensor/internal/state.h>

#include <string_view>
#include <vector>

namespace stoker::detail {

/// NumPy's rule. `operation` names the caller in the error.
Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b);
Layout broadcast_layout(std::string_view operation, const Layout& layout, const Shape& shape);
/// The gradient of broadcasting from `shape`.
Tensor sum_to(const Tensor& gradient, const Shape& shape);

/// Evaluates an element-wise primitive with the inputs broadcast to `output`. Operands are walked
/// in the output's memory order and coalesced, so that equal walks have equal layouts for fusion.
void evaluate_elementwise(std::string_view operation, const Primitive& primitive,
                          const std::vector<Tensor>& inputs, const Tensor& output);

/// A tensor for the result of an element-wise operation, in the memory order of its inputs.
Tensor allocate_result(std::string_view operation, const std::vector<Tensor>& inputs, DType dtype);

}  // namespace stoker::detail
