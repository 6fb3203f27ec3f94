#pragma once

#include <stoker/device/internal/call.h>

#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

namespace stoker::cuda {

struct Context;

/// How a kernel reports a label or an index out of range. It is thrown at the next wait.
struct alignas(32) BadIndex {
  enum class Kind : std::uint8_t { None, Label, Index };
  std::int64_t value = 0;
  std::int64_t limit = 0;
  Kind kind = Kind::None;
};

/// An instruction's temporary arrays. A graph keeps them for as long as it may run, and each
/// capture of the instruction gets the same ones again.
struct ScratchBuffers {
  std::map<std::pair<int, std::size_t>, std::shared_ptr<Buffer>> by_turn_and_size;
  int turn = 0;
};

/// What a CUDA kernel is given.
class Launch : public Call {
 public:
  Launch(const Call& call, Context& device, cudaStream_t queue, ScratchBuffers& scratch);

  /// A temporary array, until the instruction ends.
  template <class T>
  T* scratch(std::size_t count) const {
    return static_cast<T*>(scratch_bytes(count * sizeof(T)));
  }

  BadIndex* bad_index() const;

  struct Array {
    const void* data;
    Layout layout;
  };

  /// Queues another primitive as a step of this one.
  void run_part(const Primitive& primitive, const std::vector<Array>& inputs,
                const Array& output) const;

  /// A temporary copy of the first or second input of a product or a convolution.
  Array repacked(int operand, DType dtype) const;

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
