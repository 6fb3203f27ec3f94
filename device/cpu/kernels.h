#pragma once

#include <stoker/device/internal/call.h>

#include <array>
#include <cstdint>
#include <memory>

namespace stoker::cpu {

/// The kernel of a primitive. Each is a specialisation, so a missing one fails the build.
/// How it splits its work and orders its sums depends on shapes alone, never on the thread count.
template <class Op>
void run(const Op& op, const Call& call);

/// Pooled, 64-byte aligned and uninitialised.
std::shared_ptr<Buffer> allocate(std::int64_t bytes);

/// A kernel's temporary array.
template <class T>
class Scratch {
 public:
  explicit Scratch(std::int64_t count) : buffer_(allocate(count * std::int64_t{sizeof(T)})) {}
  T* data() const { return reinterpret_cast<T*>(buffer_->address); }
  T& operator[](std::int64_t i) const { return data()[i]; }

 private:
  std::shared_ptr<Buffer> buffer_;
};

/// An instruction whose first two inputs are copies, rounded to bfloat16 and held as float32. That
/// gives a GPU's arithmetic, though none of its speed.
class RoundedOperands {
 public:
  RoundedOperands(const Instruction& original, std::span<const Binding> given);
  Call call() const { return {instruction_, bindings_}; }

 private:
  Instruction instruction_;
  std::vector<Binding> bindings_;
  std::array<std::shared_ptr<Buffer>, 2> copies_;
};

}  // namespace stoker::cpu
