#pragma once

#include <stoker/device/cuda/context.h>
#include <stoker/device/internal/fenced_pool.h>

namespace stoker::cuda {

/// Moves batches from pinned memory to the GPU on a stream of its own, beside the computation.
class Uploader {
 public:
  explicit Uploader(Context& context);

  std::shared_ptr<Buffer> allocate_staging(std::int64_t bytes);
  Upload upload(const std::shared_ptr<Buffer>& staging);

 private:
  Context& context_;
  Stream stream_;
  // Apart from the context's pool, whose blocks only the compute stream may touch.
  DevicePool landing_memory_;
  FencedPool<Event> staging_;
  FencedPool<Event> landing_;
};

}  // namespace stoker::cuda
