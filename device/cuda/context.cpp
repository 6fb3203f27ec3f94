#include <stoker/device/cuda/context.h>
#include <stoker/device/internal/index_errors.h>
#include <stoker/device/kernels/repacking.h>

#include <utility>

namespace stoker::cuda {

Context::Context(int device_index)
    : index(device_index),
      stream(make_stream()),
      capture_stream(make_stream()),
      memory(device_index, stream.get()),
      bad_index(pinned.allocate(sizeof(BadIndex))) {
  new (bad_index->address) BadIndex{};
}

void Context::launch_each(std::span<const Instruction> instructions,
                          std::span<const Binding> bindings) {
  for (const auto& instruction : instructions) {
    ScratchBuffers scratch;
    dispatch(instruction.primitive, {{instruction, bindings}, *this, stream.get(), scratch});
  }
}

void Context::finish() {
  check(cudaStreamSynchronize(stream.get()), "running kernels");
  const auto bad = std::exchange(*reinterpret_cast<BadIndex*>(bad_index->address), {});
  if (bad.kind == BadIndex::Kind::Label) refuse_label(bad.value, bad.limit);
  if (bad.kind == BadIndex::Kind::Index) refuse_index(bad.value, bad.limit);
}

void Context::throw_if_index_was_bad() {
  const Session session(*this);
  // A kernel may be writing it at this moment.
  const auto* bad = reinterpret_cast<const volatile BadIndex*>(bad_index->address);
  if (bad->kind != BadIndex::Kind::None) finish();
}

Launch::Launch(const Call& call, Context& device, cudaStream_t queue, ScratchBuffers& scratch)
    : Call(call), context(device), stream(queue), scratch_(scratch) {}

void* Launch::scratch_bytes(std::size_t bytes) const {
  if (bytes == 0) return nullptr;
  auto& buffer = scratch_.by_turn_and_size[{scratch_.turn++, bytes}];
  if (!buffer) buffer = context.memory.allocate(static_cast<std::int64_t>(bytes));
  return buffer->address;
}

void Launch::run_part(const Primitive& primitive, const std::vector<Array>& inputs,
                      const Array& output) const {
  std::vector<Buffer> buffers;
  const auto operand = [&](const Array& array) {
    buffers.push_back({static_cast<std::byte*>(const_cast<void*>(array.data))});
    return Operand{static_cast<int>(buffers.size()) - 1, array.layout};
  };
  Instruction instruction{primitive, {}, {operand(output)}};
  for (const auto& input : inputs) instruction.inputs.push_back(operand(input));
  std::vector<Binding> bindings;
  bindings.reserve(buffers.size());
  for (auto& buffer : buffers) bindings.push_back({&buffer});
  dispatch(primitive, {{instruction, bindings}, context, stream, scratch_});
}

Launch::Array Launch::repacked(int operand, DType dtype) const {
  const kernels::Repacking repacking(input_layout(operand), dtype);
  const void* copy = scratch<std::byte>(repacking.to.span_bytes());
  run_part(primitive::Copy{}, {{input<void>(operand), repacking.from}}, {copy, repacking.to});
  return {copy, repacking.operand};
}

BadIndex* Launch::bad_index() const {
  return reinterpret_cast<BadIndex*>(context.bad_index->address);
}

void dispatch(const Primitive& primitive, const Launch& launch) {
  std::visit([&](const auto& op) { run(op, launch); }, primitive);
  check(cudaGetLastError(), std::string(name_of(primitive)).c_str());
}

}  // namespace stoker::cuda
