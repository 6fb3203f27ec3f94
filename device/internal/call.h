#pragma once

#include <stoker/device/backend.h>

#include <span>

namespace stoker {

/// An instruction with its buffers resolved: what a kernel of a built-in back end is given.
class Call {
 public:
  Call(const Instruction& instruction, std::span<const Binding> bindings)
      : instruction_(instruction), bindings_(bindings) {}

  int input_count() const { return static_cast<int>(instruction_.inputs.size()); }
  int output_count() const { return static_cast<int>(instruction_.outputs.size()); }
  const Layout& input_layout(int i) const { return instruction_.inputs[i].layout; }
  const Layout& output_layout(int i) const { return instruction_.outputs[i].layout; }
  const Shape& input_shape(int i) const { return input_layout(i).shape; }
  const Shape& output_shape(int i) const { return output_layout(i).shape; }

  /// The first element of an input, or null for an optional input that is absent.
  template <class T = float>
  const T* input(int i) const {
    return i < input_count() ? static_cast<const T*>(address(instruction_.inputs[i])) : nullptr;
  }

  template <class T = float>
  T* output(int i) const {
    return static_cast<T*>(address(instruction_.outputs[i]));
  }

 private:
  void* address(const Operand& operand) const {
    const Binding& binding = bindings_[operand.buffer];
    return binding.buffer->address + binding.offset_bytes + operand.layout.offset_bytes();
  }

  const Instruction& instruction_;
  std::span<const Binding> bindings_;
};

}  // namespace stoker
