#include <stoker/device/internal/fail.h>
#include <stoker/tensor/autograd.h>
#include <stoker/train/internal/named_tensors.h>

namespace stoker {

void add_prefixed(Record& all, std::string_view prefix, const Record& part) {
  for (const auto& [name, tensor] : part) all.add(std::string(prefix) + name, tensor);
}

Record with_prefix(const Record& all, std::string_view prefix) {
  Record part;
  for (const auto& [name, tensor] : all) {
    if (name.starts_with(prefix)) part.add(name.substr(prefix.size()), tensor);
  }
  return part;
}

Record host_copy(const Record& tensors) {
  Record copy;
  for (const auto& [name, tensor] : tensors)
    copy.add(name,
             tensor.device().is_cpu() ? tensor.detach().clone() : tensor.detach().to(Device()));
  return copy;
}

void copy_by_name(const Record& values, const Record& targets) {
  for (const auto& [name, tensor] : targets) {
    if (!values.contains(name)) fail("the weights have no '{}', which the model needs", name);
    if (values[name].shape() != tensor.shape()) {
      fail("the weight '{}' is {}, and the model needs {}", name, values[name].shape(),
           tensor.shape());
    }
  }
  for (const auto& [name, value] : values) {
    // PyTorch's batch norm saves a counter that it does not use with a fixed momentum.
    if (!targets.contains(name) && !name.ends_with(".num_batches_tracked")) {
      fail("the weights have '{}', which the model does not", name);
    }
  }
  const NoGrad no_grad;
  for (const auto& [name, tensor] : targets) tensor.copy_from(values[name]);
}

}  // namespace stoker
