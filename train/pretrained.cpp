#include <stoker/tensor/reductions.h>
#include <stoker/train/pretrained.h>

namespace stoker {

std::string model_of_weights(const Record& weights) {
  if (weights.contains("layer4.2.conv3.weight")) return "resnet50";
  return weights.contains("layer4.1.conv2.weight") ? "resnet18" : "";
}

bool load_pretrained(Sequential& model, const Record& weights, bool new_head) {
  const Record own = model.state();
  const auto in_head = [head = model.head_name() + '.'](const std::string& name) {
    return name.starts_with(head);
  };
  for (const auto& [name, tensor] : own)
    new_head |=
        in_head(name) && (!weights.contains(name) || weights[name].shape() != tensor.shape());
  Record chosen;
  for (const auto& [name, tensor] : weights) {
    if (new_head && in_head(name)) continue;
    const bool is_grey = own.field_count() > 0 && name == own.begin()->first &&
                         tensor.rank() == 4 && tensor.size(1) == 3 && own[name].size(-3) == 1;
    chosen.add(name, is_grey ? sum(tensor.to(DType::Float32), {1}, true) : tensor);
  }
  for (const auto& [name, tensor] : own) {
    if (new_head && in_head(name)) chosen.add(name, tensor.detach().clone());
  }
  model.load_state(chosen);
  return !new_head || model.head_name().empty();
}

}  // namespace stoker
