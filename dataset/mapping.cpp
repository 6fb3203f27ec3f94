#include <stoker/dataset/mapping.h>
#include <stoker/tensor/internal/state.h>

namespace stoker::detail {

Tensor unshared(Tensor tensor) {
  if (!tensor.defined()) return tensor;
  const auto& storage = tensor.state()->storage;
  const bool is_shared =
      tensor.state().use_count() > 1 || storage.use_count() > 1 || storage->buffer.use_count() > 1;
  return is_shared ? tensor.clone() : std::move(tensor);
}

Record unshared(Record record) {
  for (const auto& entry : record) {
    Tensor& value = record[entry.first];
    value = unshared(std::move(value));
  }
  return record;
}

}  // namespace stoker::detail
