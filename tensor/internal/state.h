#pragma once

#include <stoker/device/internal/fail.h>
#include <stoker/tensor/tensor.h>

#include <memory>
#include <string_view>
#include <vector>

namespace stoker::detail {

struct Node;

/// The memory that views share. One made while a step is recorded has no buffer.
struct Storage {
  Device device;
  std::int64_t bytes = 0;
  std::shared_ptr<Buffer> buffer;
  std::uint64_t version = 0;  // Counts writes, so that autograd sees a saved value change.

  /// Throws if there is no buffer.
  Binding binding(std::int64_t offset_bytes = 0) const;
};

struct TensorState {
  std::shared_ptr<Storage> storage;
  Layout layout;
  bool requires_grad = false;
  std::shared_ptr<Node> node;  // How it was computed; null for a leaf.
  Tensor grad;
};

Tensor make_tensor(std::shared_ptr<Storage> storage, const Layout& layout);
/// A new tensor with `layout`, which starts at offset 0.
Tensor allocate(const Layout& layout, Device device);
/// A new tensor whose axes lie in memory in the order of `model`'s.
Tensor allocate_like(const Layout& model, DType dtype, Device device);
/// A new tensor whose elements `write` puts into host memory.
Tensor upload_values(const Layout& layout, Device device, const std::function<void(void*)>& write);
/// Another view of the same storage, unknown to autograd.
Tensor restride(const Tensor& tensor, const Layout& layout);

/// Runs a primitive, or adds it to the step being recorded. Nothing happens if no output has
/// elements. Throws unless all operands are on one device.
void evaluate(const Primitive& primitive, const std::vector<Tensor>& inputs,
              const std::vector<Tensor>& outputs);

/// The axis counted from 0. `operation` names the caller in the error.
int checked_axis(std::string_view operation, int axis, const Shape& shape);
void require_dtype(std::string_view operation, const Tensor& tensor, DType dtype = DType::Float32);

}  // namespace stoker::detail
