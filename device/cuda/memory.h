#pragma once

#include <stoker/device/cuda/runtime.h>
#include <stoker/device/internal/block_pool.h>

namespace stoker::cuda {

class DevicePool final : public BlockPool {
 public:
  explicit DevicePool(int device_index) : BlockPool(INT64_MAX), index_(device_index) {}

 private:
  std::byte* acquire(std::int64_t bytes) override;
  void release(std::byte* block) override;
  [[noreturn]] void refuse(std::int64_t bytes) override;

  int index_;
};

/// Page-locked host memory, which the GPU reads and writes without the CPU.
class PinnedPool final : public BlockPool {
 public:
  PinnedPool() : BlockPool(INT64_MAX) {}

 private:
  std::byte* acquire(std::int64_t bytes) override;
  void release(std::byte* block) override;
  [[noreturn]] void refuse(std::int64_t bytes) override;
};

}  // namespace stoker::cuda
