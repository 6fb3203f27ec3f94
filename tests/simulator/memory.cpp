#include "queues.h"

#include <array>
#include <cstring>
#include <map>
#include <new>

// The rest of the runtime: memory, and what the machine has.
// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
namespace simulator {
namespace {

constexpr int host = gpu_count;
constexpr std::align_val_t alignment{256};

struct Allocation {
  int place;  // A GPU, or the host.
  std::size_t bytes;
};

struct Memory {
  std::mutex mutex;
  std::map<void*, Allocation> allocations;
  std::array<std::size_t, gpu_count + 1> used{};
}& memory = *new Memory;

/// Filled with NaN, so that an element that nothing writes cannot pass for a right one.
cudaError_t allocate(void** address, int place, std::size_t bytes) {
  const std::scoped_lock lock(memory.mutex);
  if (bytes > gpu_bytes - memory.used.at(place)) return cudaErrorMemoryAllocation;
  *address = std::memset(::operator new(bytes, alignment), 0xff, bytes);
  memory.allocations[*address] = {place, bytes};
  memory.used.at(place) += bytes;
  return cudaSuccess;
}

/// It does not wait for the work that may use the memory, which CUDA does not promise either.
cudaError_t release(void* address) {
  const std::scoped_lock lock(memory.mutex);
  const auto found = memory.allocations.extract(address);
  if (found.empty()) return cudaErrorInvalidValue;
  memory.used.at(found.mapped().place) -= found.mapped().bytes;
  ::operator delete(std::memset(address, 0xff, found.mapped().bytes), alignment);
  return cudaSuccess;
}

}  // namespace
}  // namespace simulator

using namespace simulator;

cudaError_t cudaMalloc(void** devPtr, std::size_t size) {
  return allocate(devPtr, current_gpu(), size);
}

cudaError_t cudaHostAlloc(void** pHost, std::size_t size, unsigned /*flags*/) {
  return allocate(pHost, host, size);
}

cudaError_t cudaFree(void* devPtr) { return release(devPtr); }
cudaError_t cudaFreeHost(void* ptr) { return release(ptr); }

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const std::scoped_lock lock(memory.mutex);
  *free = gpu_bytes - memory.used.at(current_gpu());
  *total = gpu_bytes;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, std::size_t count, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return enqueue(stream, [=] {
    if (count > 0) std::memcpy(dst, src, count);
  });
}

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  *driverVersion = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = gpu_count;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void*) { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "the simulator refused it"; }
// NOLINTEND(readability-identifier-naming)
