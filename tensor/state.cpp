#include <stoker/tensor/internal/recorder.h>
#include <stoker/tensor/internal/state.h>

#include <algorithm>

namespace stoker::detail {

Binding Storage::binding(std::int64_t offset_bytes) const {
  if (!buffer) {
    fail("a tensor that was made while a step was recorded has no value; return it from the step");
  }
  return {buffer.get(), offset_bytes};
}

Tensor make_tensor(std::shared_ptr<Storage> storage, const Layout& layout) {
  auto state = std::make_shared<TensorState>();
  state->storage = std::move(storage);
  state->layout = layout;
  return Tensor(std::move(state));
}

Tensor allocate(const Layout& layout, Device device) {
  auto storage = std::make_shared<Storage>(Storage{device, layout.span_bytes()});
  if (auto* recorder = Recorder::current()) {
    recorder->add_temporary(storage);
  } else {
    storage->buffer = device.backend().allocate(storage->bytes);
  }
  return make_tensor(std::move(storage), layout);
}

Tensor allocate_like(const Layout& model, DType dtype, Device device) {
  const Shape order = model.memory_order();
  const Layout sorted = Layout::contiguous(dtype, model.permuted(order).shape);
  Layout layout{dtype, model.shape, model.shape};
  for (int i = 0; i < order.rank(); ++i) {
    layout.strides[static_cast<int>(order[i])] = sorted.strides[i];
  }
  return allocate(layout, device);
}

Tensor restride(const Tensor& tensor, const Layout& layout) {
  return make_tensor(tensor.state()->storage, layout);
}

void evaluate(const Primitive& primitive, const std::vector<Tensor>& inputs,
              const std::vector<Tensor>& outputs) {
  const Device device = outputs.front().device();
  for (const auto& input : inputs) {
    if (input.device() != device) {
      fail("an operation got tensors on {} and on {}; move one with .to(device)", device,
           input.device());
    }
  }
  if (std::ranges::all_of(outputs, [](const Tensor& t) { return t.count() == 0; })) return;

  auto* recorder = Recorder::current();
  Instruction instruction{primitive};
  std::vector<Binding> bindings;
  const auto operand = [&](const Tensor& tensor) -> Operand {
    const auto& storage = tensor.state()->storage;
    if (recorder != nullptr) return {recorder->number(storage), tensor.layout()};
    bindings.push_back(storage->binding());
    return {static_cast<int>(bindings.size()) - 1, tensor.layout()};
  };
  for (const auto& input : inputs) instruction.inputs.push_back(operand(input));
  for (const auto& output : outputs) instruction.outputs.push_back(operand(output));
  if (recorder != nullptr) {
    recorder->add(std::move(instruction));
  } else {
    device.backend().run({&instruction, 1}, bindings);
  }
}

int checked_axis(std::string_view operation, int axis, const Shape& shape) {
  if (axis < -shape.rank() || axis >= shape.rank()) {
    fail("{}: the shape {} has no axis {}", operation, shape, axis);
  }
  return axis < 0 ? axis + shape.rank() : axis;
}

void require_dtype(std::string_view operation, const Tensor& tensor, DType dtype) {
  if (tensor.dtype() != dtype) {
    fail("{}: a tensor is {} and must be {}; convert it with .to(dtype)", operation, tensor.dtype(),
         dtype);
  }
}

}  // namespace stoker::detail
