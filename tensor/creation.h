#pragma once

#include <stoker/tensor/random.h>
#include <stoker/tensor/tensor.h>

namespace stoker {

/// Uninitialised.
Tensor empty(const Shape& shape, DType dtype = DType::Float32, Device device = {});
Tensor full(const Shape& shape, double value, DType dtype = DType::Float32, Device device = {});
Tensor zeros(const Shape& shape, DType dtype = DType::Float32, Device device = {});
Tensor ones(const Shape& shape, DType dtype = DType::Float32, Device device = {});
/// Zeros of the same type, shape, device and order in memory.
Tensor zeros_like(const Tensor& model);
/// 0, 1, ..., count - 1.
Tensor arange(std::int64_t count, DType dtype = DType::Int64, Device device = {});

// These draw on the host, so every device gets the same values. They throw in a recorded step,
// which would repeat one draw for ever.
Tensor uniform(const Shape& shape, float low, float high, Random& random, Device device = {});
Tensor normal(const Shape& shape, Random& random, Device device = {});

}  // namespace stoker
