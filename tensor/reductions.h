#pragma once

#include <stoker/tensor/tensor.h>

/// Reductions of float32 tensors. No axes means all of them; `keep_axes` leaves each with size 1.
namespace stoker {

Tensor sum(const Tensor& x, const Shape& axes = {}, bool keep_axes = false);
Tensor mean(const Tensor& x, const Shape& axes = {}, bool keep_axes = false);
/// The mean square deviation, with no correction for a sample.
Tensor variance(const Tensor& x, const Shape& axes = {}, bool keep_axes = false);
/// NaN wins. Equal extremes share the gradient.
Tensor max(const Tensor& x, const Shape& axes = {}, bool keep_axes = false);
Tensor min(const Tensor& x, const Shape& axes = {}, bool keep_axes = false);

/// The first place of the extreme along `axis`, as int64.
Tensor argmax(const Tensor& x, int axis = -1);
Tensor argmin(const Tensor& x, int axis = -1);

Tensor softmax(const Tensor& x, int axis = -1);
Tensor log_softmax(const Tensor& x, int axis = -1);

}  // namespace stoker
