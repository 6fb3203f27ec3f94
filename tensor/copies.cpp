#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/internal/broadcast.h>
#include <stoker/tensor/internal/recorder.h>

namespace stoker {

using namespace detail;

namespace {

/// Both tensors are on one device, and do not overlap.
Tensor copy_elements(const Tensor& source, const Tensor& target) {
  const Layout spread = broadcast_layout("copy", source.layout(), target.shape());
  // As a `Map` it can fuse with its neighbours; `Copy` is the quicker at reordering.
  const bool as_map =
      target.dtype() == DType::Float32 &&
      (source.dtype() != DType::Float32 || spread.memory_order() == target.layout().memory_order());
  evaluate_elementwise("copy", as_map ? Primitive(primitive::Map{{}, {0}}) : primitive::Copy{},
                       {source}, target);
  return target;
}

void begin_write(const Tensor& target, bool source_requires_grad) {
  if (gradients_enabled() && (target.requires_grad() || source_requires_grad)) {
    fail("gradients cannot flow through a write in place; use NoGrad, or compute a new tensor");
  }
  for (int axis = 0; axis < target.rank(); ++axis) {
    if (target.strides()[axis] == 0 && target.size(axis) > 1) {
      fail("cannot write to a broadcast view, whose elements share memory; clone it first");
    }
  }
  ++target.state()->storage->version;
}

Tensor passing_gradient(const Tensor& result, const Tensor& source) {
  return with_gradient(result, {source}, [device = source.device()](const Tensor& g) {
    return std::vector{g.to(device)};
  });
}

}  // namespace

Tensor Tensor::clone() const {
  return passing_gradient(copy_elements(*this, allocate_like(layout(), dtype(), device())), *this);
}

Tensor Tensor::contiguous() const {
  if (is_contiguous()) return *this;
  return passing_gradient(copy_elements(*this, empty(shape(), dtype(), device())), *this);
}

Tensor Tensor::to(DType dtype) const {
  if (dtype == this->dtype()) return *this;
  if (is_floating(dtype) && requires_grad() && gradients_enabled()) {
    fail("to: gradients flow through float32 alone, not {}; detach the tensor first", dtype);
  }
  return copy_elements(*this, allocate_like(layout(), dtype, device()));
}

Tensor Tensor::to(Device device) const {
  if (device == this->device()) return *this;
  Recorder::refuse_if_recording("move a tensor to another device");
  const Tensor source = layout().is_dense() ? detach() : detach().clone();
  Layout moved = source.layout();
  moved.offset = 0;
  const auto bytes = static_cast<std::size_t>(moved.span_bytes());
  const Binding from = source.state()->storage->binding(source.layout().offset_bytes());
  Tensor result;
  if (source.device().is_cpu()) {
    result = allocate(moved, device);
    device.backend().write(result.state()->storage->binding(),
                           {from.buffer->address + from.offset_bytes, bytes});
  } else {
    result = upload_values(moved, device, [&](void* host) {
      source.device().backend().read(from, {static_cast<std::byte*>(host), bytes});
    });
  }
  return passing_gradient(result, *this);
}

const Tensor& Tensor::copy_from(const Tensor& source) const {
  begin_write(*this, source.requires_grad());
  const bool may_overlap = source.state()->storage == state_->storage;
  copy_elements(may_overlap ? source.clone() : source.to(device()), *this);
  return *this;
}

const Tensor& Tensor::fill(double value) const {
  const auto narrow = static_cast<float>(value);
  if (dtype() == DType::Float32) {
    begin_write(*this, false);
    evaluate_elementwise("fill", primitive::Map{{{.constant = narrow}}, {0}}, {}, *this);
    return *this;
  }
  if (narrow == value) return copy_from(full({}, value, DType::Float32, device()));
  return copy_from(upload_values(Layout::contiguous(DType::Float64, {}), device(),
                                 [&](void* data) { *static_cast<double*>(data) = value; }));
}

}  // namespace stoker
