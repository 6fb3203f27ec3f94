#include <stoker/tensor/internal/recorder.h>
#include <stoker/tensor/internal/state.h>

#include <algorithm>
#include <utility>

namespace stoker {

using namespace detail;

const std::shared_ptr<TensorState>& Tensor::state() const {
  if (!state_) fail("the tensor is undefined: it was never given a value");
  return state_;
}

const Layout& Tensor::layout() const { return state()->layout; }

Device Tensor::device() const { return state()->storage->device; }

std::int64_t Tensor::size(int axis) const { return shape()[checked_axis("size", axis, shape())]; }

Tensor Tensor::wrap(std::shared_ptr<Buffer> buffer, const Layout& layout, Device device) {
  const auto bytes = buffer->bytes;
  if (layout.offset < 0 || layout.strides.rank() != layout.shape.rank() ||
      std::ranges::any_of(
          layout.strides, [](auto stride) { return stride < 0; }) ||
      layout.offset_bytes() + layout.span_bytes() > bytes) {
    fail("wrap: the shape {} with strides {} at offset {} does not lie within {} bytes",
         layout.shape, layout.strides, layout.offset, bytes);
  }
  return make_tensor(std::make_shared<Storage>(Storage{device, bytes, std::move(buffer)}), layout);
}

Tensor Tensor::from_writer(DType dtype, const Shape& shape, std::int64_t count,
                           const std::function<void(void*)>& write) {
  if (count != shape.count()) {
    fail("Tensor::from: {} values do not fill the shape {}, which has {}", count, shape,
         shape.count());
  }
  return upload_values(Layout::contiguous(dtype, shape), Device(), write);
}

std::span<std::byte> Tensor::bytes(DType expected) const {
  Recorder::refuse_if_recording("read a tensor on the host");
  require_dtype("data", *this, expected);
  if (!device().is_cpu()) fail("data: the tensor is on {}; move it with .to(Device())", device());
  if (!is_contiguous()) fail("data: the tensor is a strided view; call .contiguous() first");
  const auto size = static_cast<std::size_t>(layout().span_bytes());
  auto* address = state_->storage->binding().buffer->address;
  return {size == 0 ? address : address + layout().offset_bytes(), size};
}

Tensor Tensor::only_element() const {
  if (count() != 1) fail("item: the shape {} has {} elements, not one", shape(), count());
  return *this;
}

Tensor detail::upload_values(const Layout& layout, Device device,
                             const std::function<void(void*)>& write) {
  auto buffer = Device().backend().allocate(layout.span_bytes());
  write(buffer->address);
  if (!device.is_cpu()) {
    const auto host = std::exchange(buffer, device.backend().allocate(buffer->bytes));
    device.backend().write({buffer.get()}, {host->address, static_cast<std::size_t>(host->bytes)});
  }
  const Tensor values = Tensor::wrap(std::move(buffer), layout, device);
  // A recorded step keeps the values, and each replay starts from a fresh copy of them.
  return Recorder::current() != nullptr ? values.clone() : values;
}

}  // namespace stoker
