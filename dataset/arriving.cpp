#include <stoker/dataset/internal/arriving.h>
#include <stoker/dataset/internal/batch_layout.h>

namespace stoker {

std::shared_ptr<Buffer> Arriving::upload(const std::shared_ptr<Buffer>& staging, Device device) {
  auto [buffer, fence] = device.backend().upload(staging);
  if (fence) fences.push_back(std::move(fence));
  return buffer;
}

void Arriving::upload_host_fields(Device device) {
  std::vector<Field> fields;
  for (const auto& [name, value] : batch) {
    if (value.device().is_cpu()) fields.push_back({name, value.dtype(), value.shape()});
  }
  const BatchLayout layout(fields);
  const auto staging = device.backend().allocate_staging(layout.bytes(1));
  std::vector<Layout> places;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Tensor& value = batch[fields[i].name];
    std::ranges::copy(memory_of(value), staging->address + layout.offset_of(i, 1));
    places.emplace_back(value.layout()).offset = layout.offset_of(i, 1) / size_of(value.dtype());
  }
  const auto buffer = upload(staging, device);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    batch[fields[i].name] = Tensor::wrap(buffer, places[i], device);
  }
}

void Arriving::arrive() {
  for (const auto& fence : fences) fence->order_before_later_work();
  fences.clear();
}

}  // namespace stoker
