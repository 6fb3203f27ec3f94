#include <stoker/device/cuda/memory.h>
#include <stoker/device/internal/fail.h>

namespace stoker::cuda {
namespace {

constexpr std::int64_t megabyte = 1'000'000;

std::byte* null_if_full(cudaError_t status, void* block) {
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status, "allocating memory");
  return static_cast<std::byte*>(block);
}

}  // namespace

std::byte* DevicePool::acquire(std::int64_t bytes) {
  const CurrentDevice device(index_);
  void* block = nullptr;
  const auto status = cudaMalloc(&block, bytes);
  return null_if_full(status, block);
}

void DevicePool::release(std::byte* block) {
  const CurrentDevice device(index_);
  check(cudaStreamSynchronize(stream_), "running kernels");  // cudaFree need not wait.
  check(cudaFree(block), "freeing memory");
}

MemorySizes DevicePool::sizes() const {
  const CurrentDevice device(index_);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring free memory");
  return {static_cast<std::int64_t>(free), static_cast<std::int64_t>(total)};
}

void DevicePool::refuse(std::int64_t bytes) {
  const auto [free, total] = sizes();
  fail("out of memory on cuda:{}: {} MB asked for, {} MB of {} MB free; try a smaller batch",
       index_, ceil_div(bytes, megabyte), free / megabyte, total / megabyte);
}

std::byte* PinnedPool::acquire(std::int64_t bytes) {
  void* block = nullptr;
  const auto status = cudaHostAlloc(&block, bytes, cudaHostAllocPortable | cudaHostAllocMapped);
  return null_if_full(status, block);
}

void PinnedPool::release(std::byte* block) { check(cudaFreeHost(block), "freeing pinned memory"); }

void PinnedPool::refuse(std::int64_t bytes) {
  fail("out of pinned host memory: {} MB asked for; try a smaller batch or less prefetch",
       ceil_div(bytes, megabyte));
}

}  // namespace stoker::cuda
