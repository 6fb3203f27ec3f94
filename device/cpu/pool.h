#pragma once

#include <stoker/device/kernels/pooling.h>

#include <cstdint>

namespace stoker::cpu {

/// For one image, adds each `dy` times its channel's `gain` to the pixel of `dx` that it came from.
void add_pool_gradient(const kernels::Sliding& sliding, const float* dy, const std::uint8_t* places,
                       const float* gain, float* dx);

}  // namespace stoker::cpu
