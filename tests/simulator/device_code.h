#pragma once

/// Comes before each .cu file, and makes it plain C++ for the simulated GPU.

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
// One block runs at a time.
#define __shared__ static
#define __grid_constant__
#define __launch_bounds__(threads)

#include "threads.h"

#include <algorithm>
#include <cmath>
#include <tuple>

using std::min;

template <class T>
T __ldg(const T* address) {
  return *address;
}

inline void __syncthreads() { simulator::wait_for(simulator::Group::Block); }
inline void __syncwarp() { simulator::wait_for(simulator::Group::Warp); }

template <class T>
T __shfl_sync(unsigned /*all*/, T value, int lane) {
  return simulator::values_of_warp(value).at(lane);
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ...) <= 4096);
  return simulator::launch(*config, [kernel, copies = std::tuple<Parameters...>(arguments...)] {
    std::apply(kernel, copies);
  });
}
// NOLINTEND(readability-identifier-naming)

inline float dynamic_shared[simulator::most_shared_bytes / sizeof(float)];
