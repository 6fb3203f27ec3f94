#pragma once

#include <stoker/dataset/record.h>
#include <stoker/tensor/random.h>
#include <stoker/tensor/tensor.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace stoker {

/// A function of a tensor, with named weights. Derive from it, register the weights and the parts
/// as members are initialised, and write `forward`.
class Module {
 public:
  Module() = default;
  Module(Module&&) = default;
  Module& operator=(Module&&) = default;
  virtual ~Module() = default;

  virtual Tensor forward(const Tensor& input) = 0;
  Tensor operator()(const Tensor& input) { return forward(input); }

  /// What an optimizer updates: every weight that requires a gradient, a shared one once.
  std::vector<Tensor> parameters() const;
  /// Every parameter and buffer, named as in PyTorch: "body.0.weight".
  Record state() const;
  /// Copies values in. Throws, and changes nothing, unless the names and shapes all match.
  void load_state(const Record& values);

  /// What dropout and the like draw from. Checkpoints hold them, and weights do not.
  Record generators() const;

  /// This module and all its parts, each before its own parts.
  std::vector<Module*> modules();

  bool is_training() const;
  /// Sets the mode of all parts too.
  void set_training(bool training);
  /// Moves the weights. Do it before making an optimizer or recording a step.
  void to(Device device);

 protected:
  Tensor add_parameter(std::string name, const Tensor& value);
  /// State that is saved but not trained, such as running statistics.
  Tensor add_buffer(std::string name, const Tensor& value);

  /// For `draw_uniform` and `dropout`.
  Tensor add_generator(std::string name, Random& random);

  /// Makes a part, which this module owns. With no name, its weights count as this module's own.
  template <std::derived_from<Module> Part, class... Arguments>
  Part& add_module(std::string name, Arguments&&... arguments) {
    auto part = std::make_unique<Part>(std::forward<Arguments>(arguments)...);
    return static_cast<Part&>(*parts_.emplace_back(std::move(name), std::move(part)).second);
  }

  const auto& parts() const { return parts_; }

 private:
  Record collect(Record Module::* own) const;

  Record tensors_;
  Record generators_;
  std::vector<std::pair<std::string, std::unique_ptr<Module>>> parts_;
  std::shared_ptr<bool> training_ = std::make_shared<bool>(true);  // Recorded steps watch it.
};

}  // namespace stoker
