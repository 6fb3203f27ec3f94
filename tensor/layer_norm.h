#pragma once

#include <stoker/tensor/tensor.h>

namespace stoker {

/// Standardises along the last axis, multiplies by `gamma`, and adds `beta` if it is defined.
Tensor layer_norm(const Tensor& x, const Tensor& gamma, const Tensor& beta = {},
                  float epsilon = 1e-5F);

}  // namespace stoker
