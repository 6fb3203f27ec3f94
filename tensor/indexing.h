#pragma once

#include <stoker/tensor/tensor.h>

#include <vector>

namespace stoker {

/// The entries of `x` at `indices` along `axis`, which the shape of `indices` replaces.
/// Indices are integers from 0; one out of range is an error.
Tensor take(const Tensor& x, const Tensor& indices, int axis = 0);

/// Joins tensors along an axis that they have.
Tensor concatenate(const std::vector<Tensor>& parts, int axis = 0);
/// Joins tensors of one shape along a new axis.
Tensor stack(const std::vector<Tensor>& parts, int axis = 0);

}  // namespace stoker
