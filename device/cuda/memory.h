#pragma once

#include <stoker/device/cuda/runtime.h>
#include <stoker/device/internal/block_pool.h>

namespace stoker::cuda {

/// Stream-ordered: a block that is let go is handed out again at once, with no wait and no call to
/// the driver, since its next use is queued behind its last.
class DevicePool final : public BlockPool {
 public:
  /// `stream` is the one whose work may still use a block that has come back.
  DevicePool(int device_index, cudaStream_t stream)
      : BlockPool(unless_sanitized(INT64_MAX)), index_(device_index), stream_(stream) {}
  ~DevicePool() override { drain(); }

  MemorySizes sizes() const;

 private:
  std::byte* acquire(std::int64_t bytes) override;
  void release(std::byte* block) override;
  [[noreturn]] void refuse(std::int64_t bytes) override;

  int index_;
  cudaStream_t stream_;
};

/// Page-locked host memory, which the GPU reads and writes without the CPU.
class PinnedPool final : public BlockPool {
 public:
  PinnedPool() : BlockPool(INT64_MAX) {}
  ~PinnedPool() override { drain(); }

 private:
  std::byte* acquire(std::int64_t bytes) override;
  void release(std::byte* block) override;
  [[noreturn]] void refuse(std::int64_t bytes) override;
};

}  // namespace stoker::cuda
