#pragma once

#include <stoker/device/cuda/launch.h>
#include <stoker/device/cuda/memory.h>
#include <stoker/device/cuda/runtime.h>

#include <memory>
#include <mutex>
#include <span>

namespace stoker::cuda {

class MatMulPlans;
struct ConvolutionPlans;

/// The state of one GPU. All computation is ordered on `stream`, so memory that is released can be
/// handed out again at once.
struct Context {
  explicit Context(int device_index);

  /// Queues the instructions one by one. The caller holds a `Session`.
  void launch_each(std::span<const Instruction> instructions, std::span<const Binding> bindings);
  /// Waits for the stream, and throws if a kernel met a bad index.
  void finish();
  /// Waits only if it is about to throw. The caller holds no `Session`.
  void throw_if_index_was_bad();

  int index;
  Stream stream;
  Stream capture_stream;  // Other threads go on using `stream` while a graph is captured.
  DevicePool memory;
  PinnedPool pinned;
  std::shared_ptr<Buffer> bad_index;  // A `BadIndex`, which kernels write and the host reads.

  // Made on first use: a program that only loads data does not pay for starting these libraries.
  std::shared_ptr<MatMulPlans> matmul_plans;
  std::shared_ptr<ConvolutionPlans> convolution_plans;
  std::mutex mutex;
};

/// One thread's turn with a context, whose library handles serve one caller at a time.
class Session {
 public:
  explicit Session(Context& context) : lock_(context.mutex), device_(context.index) {}

 private:
  std::scoped_lock<std::mutex> lock_;
  CurrentDevice device_;
};

/// Queues one instruction.
void dispatch(const Primitive& primitive, const Launch& launch);

}  // namespace stoker::cuda
