#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

/// Work is put off for as long as CUDA allows, or now and then done at once, and runs in a random
/// one of the orders that streams, events and graphs permit. So a missing wait gives a wrong
/// result.
namespace simulator {

inline constexpr int gpu_count = 2;
inline constexpr std::size_t gpu_bytes = std::size_t{2} << 30;

/// The calling thread's.
int current_gpu();

/// The stream must be one of the current GPU.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> action);

/// Does all the work that is queued on a GPU.
void finish(int gpu);

}  // namespace simulator
