#pragma once

#include <stoker/tensor/tensor.h>

namespace stoker {

/// The matrix product, as in NumPy: leading axes are batches and broadcast, and a vector counts as
/// a row on the left and as a column on the right.
Tensor matmul(const Tensor& a, const Tensor& b);

/// x [..., in] times the transpose of weight [out, in], plus bias [out] if it is defined.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

}  // namespace stoker
