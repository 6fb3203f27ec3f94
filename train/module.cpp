#include <stoker/tensor/autograd.h>
#include <stoker/tensor/internal/recorder.h>
#include <stoker/train/module.h>

#include <unordered_set>

namespace stoker {

std::vector<Tensor> Module::parameters() const {
  std::vector<Tensor> found;
  std::unordered_set<const void*> seen;
  for (const auto& [name, tensor] : state()) {
    if (tensor.requires_grad() && seen.insert(tensor.state().get()).second) found.push_back(tensor);
  }
  return found;
}

Record Module::state() const {
  Record all = tensors_;
  for (const auto& [prefix, part] : parts_) {
    for (const auto& [name, tensor] : part->state()) {
      all.add(fmt::format("{}.{}", prefix, name), tensor);
    }
  }
  return all;
}

void Module::load_state(const Record& values) {
  const Record own = state();
  for (const auto& [name, tensor] : own) {
    if (!values.contains(name)) fail("the weights have no '{}', which the model needs", name);
    if (values[name].shape() != tensor.shape()) {
      fail("the weight '{}' is {}, and the model needs {}", name, values[name].shape(),
           tensor.shape());
    }
  }
  for (const auto& [name, value] : values) {
    // PyTorch's batch norm saves a counter that it does not use with a fixed momentum.
    if (!own.contains(name) && !name.ends_with(".num_batches_tracked")) {
      fail("the weights have '{}', which the model does not", name);
    }
  }
  const NoGrad no_grad;
  for (const auto& [name, tensor] : own) tensor.copy_from(values[name]);
}

std::vector<Module*> Module::modules() {
  std::vector all{this};
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const auto& [name, part] : all[i]->parts_) all.push_back(part.get());
  }
  return all;
}

bool Module::is_training() const {
  if (auto* recorder = detail::Recorder::current()) recorder->depend_on(training_);
  return *training_;
}

void Module::set_training(bool training) {
  for (auto* module : modules()) *module->training_ = training;
}

void Module::to(Device device) {
  for (const auto& [name, tensor] : state()) {
    if (tensor.device() == device) continue;
    // In place, since the module's members are other handles on this tensor.
    const Tensor moved = tensor.detach().to(device);
    tensor.state()->storage = moved.state()->storage;
    tensor.state()->layout = moved.layout();
    tensor.set_grad({});
  }
}

Tensor Module::add_parameter(std::string name, const Tensor& value) {
  return add_buffer(std::move(name), value.set_requires_grad());
}

Tensor Module::add_buffer(std::string name, const Tensor& value) {
  tensors_.add(std::move(name), value);
  return value;
}

}  // namespace stoker
