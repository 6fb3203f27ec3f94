#pragma once

#include <stoker/device/cuda/context.h>
#include <stoker/device/internal/fenced_pool.h>

namespace stoker::cuda {

/// Workers that wait for pinned memory must leave their cores to those that decode.
struct SleepingEvent : Event {
  SleepingEvent() : Event(cudaEventBlockingSync) {}
};

/// Copies between pinned memory and the GPU that the host does not wait for. Uploads have a stream
/// of their own, beside the computation.
class Transfers {
 public:
  explicit Transfers(Context& context);

  std::shared_ptr<Buffer> allocate_staging(std::int64_t bytes);
  Upload upload(const std::shared_ptr<Buffer>& staging);
  std::unique_ptr<Download> download(Binding source, std::int64_t bytes);

 private:
  Context& context_;
  Stream stream_;
  // Apart from the context's pool, whose blocks only the compute stream may touch.
  DevicePool landing_memory_;
  FencedPool<SleepingEvent> staging_;
  FencedPool<Event> landing_;
};

}  // namespace stoker::cuda
