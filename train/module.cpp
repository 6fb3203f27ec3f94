#include <stoker/tensor/dropout.h>
#include <stoker/tensor/internal/recorder.h>
#include <stoker/train/internal/named_tensors.h>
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

Record Module::collect(Record Module::* own) const {
  Record all = this->*own;
  for (const auto& [name, part] : parts_)
    add_prefixed(all, name.empty() ? "" : name + '.', part->collect(own));
  return all;
}

Record Module::state() const { return collect(&Module::tensors_); }

Record Module::generators() const { return collect(&Module::generators_); }

void Module::load_state(const Record& values) { copy_by_name(values, state()); }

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
  Record all = state();
  add_prefixed(all, "", generators());
  for (const auto& [name, tensor] : all) {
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

Tensor Module::add_generator(std::string name, Random& random) {
  Tensor generator = generator_state(random);
  generators_.add(std::move(name), generator);
  return generator;
}

Tensor Module::add_buffer(std::string name, const Tensor& value) {
  tensors_.add(std::move(name), value);
  return value;
}

}  // namespace stoker
