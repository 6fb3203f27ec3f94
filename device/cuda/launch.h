#pragma once

#include <stoker/device/internal/call.h>

#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <memory>

namespace stoker::cuda {

struct Context;

/// How a kernel reports a label or an index out of range. It is thrown at the next wait.
struct alignas(32) BadIndex {
  enum class Kind : std::uint8_t { None, Label, Index };
  std::int64_t value = 0;
  std::int64_t limit = 0;
  Kind kind = Kind::None;
};

/// An instruction's temporary memory, by size. A graph keeps it for as long as it may run.
using ScratchBuffers = std::map<std::size_t, std::shared_ptr<Buffer>>;

/// What a CUDA kernel is given.
class Launch : public Call {
 public:
  Launch(const Call& call, Context& device, cudaStream_t queue, ScratchBuffers& scratch)
      : Call(call), context(device), stream(queue), scratch_(scratch) {}

  /// The instruction's one temporary array.
  template <class T>
  T* scratch(std::size_t count) const {
    return static_cast<T*>(scratch_bytes(count * sizeof(T)));
  }

  BadIndex* bad_index() const;

  Context& context;
  cudaStream_t stream;

 private:
  void* scratch_bytes(std::size_t bytes) const;

  ScratchBuffers& scratch_;
};

/// Queues the kernels of a primitive. Each is a specialisation, so a missing one fails the build.
/// None may wait for the device or use atomics on floats: they must be capturable and repeatable.
template <class Op>
void run(const Op& op, const Launch& launch);

/// The largest power of two, up to 256, that divides an address.
inline std::uint32_t alignment_of(const void* address) {
  const auto bits = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(address)) | 256U;
  return bits & (~bits + 1);
}

}  // namespace stoker::cuda
