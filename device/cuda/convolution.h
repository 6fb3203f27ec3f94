#pragma once

#include <stoker/device/cuda/launch.h>
#include <stoker/device/kernels/convolution.h>

namespace stoker::cuda {

/// Filters of up to this many weights leave cuDNN's matrix tiles mostly empty.
inline constexpr int largest_thin_filter = 32;

bool uses_cudnn(const Primitive& primitive, const Call& call);

void convolve_with_cudnn(const kernels::ConvolutionJob& job, const Launch& launch);
/// Always in float32, since the transforms would magnify any rounding.
void convolve_by_winograd(const kernels::ConvolutionJob& job, const Launch& launch);
/// The forward pass or the filters' gradient.
void convolve_thin_filters(const kernels::ConvolutionJob& job, const Launch& launch);
/// The filters' gradient as a product with every patch of the input.
void multiply_patches(const kernels::ConvolutionJob& job, const Launch& launch);

/// Sums [groups, parts, n] over its parts.
void sum_parts(const Launch& launch, const float* partials, const Shape& shape, float* result);

/// result[g] = the sum over `parts` of transpose(a[g][part]) times b[g][part], for a [groups,
/// parts, length, m] and b [groups, parts, length, n]. The parts of a long sum run side by side.
struct LongProduct {
  std::int64_t groups, parts, length, m, n;
  Precision precision = Precision::Float32;

  void run(const Launch& launch, const float* a, const float* b, float* result) const;
};

}  // namespace stoker::cuda
