#pragma once

#include <stoker/device/cuda/launch.h>
#include <stoker/device/cuda/runtime.h>
#include <stoker/device/kernels/convert.h>

#include <algorithm>
#include <cstdint>

namespace stoker::cuda {

inline constexpr int block_threads = 256;

/// Blocks for `count` items. Kernels stride over what is left when this hits its limit.
inline unsigned blocks_for(std::int64_t count, std::int64_t per_block = block_threads,
                           std::int64_t most = 1 << 20) {
  return static_cast<unsigned>(std::clamp<std::int64_t>(ceil_div(count, per_block), 1, most));
}

#ifdef __CUDACC__  // The tests' simulator has its own.
extern __shared__ float dynamic_shared[];
#endif

struct Grid {
  dim3 blocks;
  dim3 threads = block_threads;
  std::size_t shared_bytes = 0;
};

/// Queues a kernel. Unlike the bracket syntax, this is plain C++ and reports a refusal.
template <class... Parameters>
void start(const Launch& launch, const Grid& grid, void (*kernel)(Parameters...),
           const std::type_identity_t<Parameters>&... arguments) {
  const cudaLaunchConfig_t config{grid.blocks, grid.threads, grid.shared_bytes, launch.stream};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "starting a kernel");
}

template <class Body>
__global__ void for_each_kernel(std::int64_t count, const __grid_constant__ Body body) {
  const auto step = std::int64_t{gridDim.x} * blockDim.x;
  for (auto i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) body(i);
}

/// Runs `body(i)` for each i below `count`.
template <class Body>
void for_each(const Launch& launch, std::int64_t count, const Body& body) {
  start(launch, {blocks_for(count)}, for_each_kernel<Body>, count, body);
}

/// Neighbouring elements that move in one access.
template <int Width, class T = float>
struct alignas(Width * sizeof(T)) Pack {
  T lanes[Width];

  __device__ static Pack load(const T* from) { return *reinterpret_cast<const Pack*>(from); }
  __device__ void store(T* to) const { *reinterpret_cast<Pack*>(to) = *this; }
  __device__ T& operator[](int i) { return lanes[i]; }
  __device__ T operator[](int i) const { return lanes[i]; }
};

template <class T>
__device__ T load_as(const void* data, DType dtype, std::int64_t offset) {
  return visit_dtype(dtype, [&]<class Stored>(Stored) {
    return kernels::convert<T>(static_cast<const Stored*>(data)[offset]);
  });
}

/// Calls `visitor` with an integer as wide as `dtype`, for kernels that only move elements.
template <class Visitor>
void visit_word(DType dtype, const Visitor& visitor) {
  const auto size = size_of(dtype);
  if (size == 1) visitor(std::uint8_t{});
  if (size == 2) visitor(std::uint16_t{});
  if (size == 4) visitor(std::uint32_t{});
  if (size == 8) visitor(std::uint64_t{});
}

}  // namespace stoker::cuda
