#pragma once

#include <stoker/device/kernels/convolution.h>

namespace stoker::cpu {

void convolve_directly(const kernels::ConvolutionJob& job);
void convolve_by_winograd(const kernels::ConvolutionJob& job);

/// Adds up `rows` arrays of `count` floats, in order. `total` may be the first of them.
void sum_rows(const float* data, std::int64_t rows, std::int64_t count, float* total);

}  // namespace stoker::cpu
