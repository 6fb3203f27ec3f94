#pragma once

#include <stoker/tensor/random.h>
#include <stoker/tensor/tensor.h>

/// Random numbers that are drawn on the device, and so are new in each replay of a recorded step.
/// Every device gives the same ones.
namespace stoker {

/// A generator: an int64 scalar on the CPU, which each draw moves on.
Tensor generator_state(Random& random);

/// From 0 up to, but not including, 1, on the device of `generator`.
Tensor draw_uniform(const Shape& shape, const Tensor& generator);

/// Zeroes each element with this probability, and scales the others to keep the mean.
Tensor dropout(const Tensor& x, double probability, const Tensor& generator);

}  // namespace stoker
