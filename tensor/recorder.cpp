#include <stoker/tensor/internal/recorder.h>

#include <algorithm>

namespace stoker::detail {
namespace {

thread_local Recorder* active = nullptr;

}  // namespace

Recorder::Recorder() { active = this; }

Recorder::~Recorder() { active = nullptr; }

Recorder* Recorder::current() { return active; }

void Recorder::refuse_if_recording(std::string_view action) {
  if (active != nullptr) {
    fail("cannot {} inside a recorded step; do it outside, on an input or a result", action);
  }
}

int Recorder::add_buffer(const std::shared_ptr<Storage>& storage, BufferRole role) {
  if (storages_.empty()) recording_.device = storage->device;
  if (storage->device != recording_.device) {
    fail("a recorded step runs on one device, but this one uses {} and {}", recording_.device,
         storage->device);
  }
  const auto number = static_cast<int>(storages_.size());
  storages_.push_back(storage);
  numbers_[storage.get()] = number;
  recording_.program.buffers.push_back({role, storage->bytes});
  recording_.captured.push_back(role == BufferRole::Captured ? storage : nullptr);
  return number;
}

Tensor Recorder::placeholder(const Tensor& example) {
  Layout layout = example.layout();
  layout.offset = 0;  // The binding carries it.
  auto storage = std::make_shared<Storage>(Storage{example.device(), layout.span_bytes()});
  add_buffer(storage, BufferRole::Input);
  return make_tensor(std::move(storage), layout);
}

Tensor Recorder::add_input(const Tensor& example) {
  Tensor input = placeholder(example);
  recording_.inputs.push_back(operand(input));
  return input;
}

void Recorder::add_temporary(const std::shared_ptr<Storage>& storage) {
  add_buffer(storage, BufferRole::Temporary);
}

int Recorder::number(const std::shared_ptr<Storage>& storage) {
  if (const auto known = numbers_.find(storage.get()); known != numbers_.end()) {
    return known->second;
  }
  storage->binding();  // Refuses a tensor left over from another recording.
  return add_buffer(storage, BufferRole::Captured);
}

Operand Recorder::operand(const Tensor& tensor) {
  return {number(tensor.state()->storage), tensor.layout()};
}

void Recorder::add(Instruction instruction) {
  for (const auto& output : instruction.outputs) {
    if (recording_.program.buffers[output.buffer].role == BufferRole::Input) {
      fail("a recorded step cannot write to its inputs; capture the tensor, or return a new one");
    }
  }
  recording_.program.instructions.push_back(std::move(instruction));
}

void Recorder::watch(const Tensor& tensor, std::function<void()> callback) {
  const int buffer = operand(tensor).buffer;
  if (!recording_.captured[buffer])
    fail("when_written: the tensor must be one that the step captures");
  recording_.watched.push_back(buffer);
  recording_.callbacks.push_back(std::move(callback));
}

void Recorder::depend_on(const std::shared_ptr<const bool>& flag) {
  auto& guards = recording_.guards;
  std::erase_if(guards, [](const Guard& guard) { return guard.flag.expired(); });
  if (std::ranges::none_of(guards, [&](const Guard& guard) { return guard.flag.lock() == flag; })) {
    guards.push_back({flag, *flag});
  }
}

std::size_t Recorder::gradient_slot(const Tensor& leaf) {
  auto& uses = recording_.gradients;
  const auto found = std::ranges::find_if(
      uses, [&](const GradientUse& use) { return use.leaf.state() == leaf.state(); });
  if (found != uses.end()) return found - uses.begin();
  uses.push_back({leaf});
  gradients_.emplace_back();
  return uses.size() - 1;
}

Tensor Recorder::read_gradient(const Tensor& leaf) {
  const auto slot = gradient_slot(leaf);
  auto& use = recording_.gradients[slot];
  if (!use.reads && !use.writes) {
    use.reads = true;
    if (const Tensor& found = leaf.state()->grad; found.defined()) {
      const Tensor before = placeholder(found);
      use.before = operand(before);
      // A copy, which the step may change in place and leave as the gradient.
      gradients_[slot] = before.clone();
      use.writes = true;
    }
  }
  return gradients_[slot];
}

void Recorder::write_gradient(const Tensor& leaf, const Tensor& gradient) {
  const auto slot = gradient_slot(leaf);
  recording_.gradients[slot].writes = true;
  gradients_[slot] = gradient;
}

Operand Recorder::export_result(const Tensor& tensor) {
  auto& buffers = recording_.program.buffers;
  const auto role = buffers[operand(tensor).buffer].role;
  const bool is_foreign = role == BufferRole::Input || role == BufferRole::Captured;
  const Operand result = operand(is_foreign ? tensor.detach().clone() : tensor);
  buffers[result.buffer].role = BufferRole::Result;
  return result;
}

Recording Recorder::finish(std::vector<Tensor> results) {
  for (const auto& result : results) recording_.results.push_back(export_result(result));
  results.clear();
  // A leaf that the step made itself is gone by the time that anyone could ask for its gradient.
  for (std::size_t i = 0; i < gradients_.size(); ++i) {
    auto& use = recording_.gradients[i];
    if (!use.leaf.state()->storage->buffer || use.leaf.state().use_count() == 1) {
      use.leaf = {};
    } else if (gradients_[i].defined()) {
      use.after = export_result(gradients_[i]);
    }
  }
  std::erase_if(recording_.gradients, [](const auto& use) { return !use.leaf.defined(); });
  gradients_.clear();
  for (const auto& storage : storages_) {
    if (!storage->buffer && storage.use_count() > 1) {
      fail(
          "a recorded step kept a tensor that it made, which no replay would renew; return it, "
          "or write it into an existing tensor with copy_from");
    }
  }
  return std::move(recording_);
}

}  // namespace stoker::detail
