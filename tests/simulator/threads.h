#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <functional>

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's. One kernel runs at a time.
inline uint3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;
// NOLINTEND(readability-identifier-naming)

/// The threads of a kernel. Each runs until it ends or meets a barrier, in an order that changes
/// from block to block, so a missing barrier gives a wrong result.
namespace simulator {

inline constexpr unsigned warp_size = 32;
inline constexpr unsigned most_block_threads = 1024;
inline constexpr std::size_t most_shared_bytes = 48 << 10;

/// Queues `kernel` for each thread of the grid, unless a GPU would refuse its sizes.
cudaError_t launch(const cudaLaunchConfig_t& config, std::function<void()> kernel);

enum class Group : std::uint8_t { Warp, Block };

/// Until each thread of the group has come here or ended.
void wait_for(Group group);

inline unsigned thread_number() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

/// What each thread of the warp passes.
template <class T>
std::array<T, warp_size> values_of_warp(T own) {
  static std::array<std::array<T, warp_size>, most_block_threads / warp_size> warps;
  auto& values = warps.at(thread_number() / warp_size);
  values.at(thread_number() % warp_size) = own;
  wait_for(Group::Warp);
  const auto all = values;
  wait_for(Group::Warp);
  return all;
}

}  // namespace simulator
