#include <stoker/dataloader/engine.h>
#include <stoker/dataset/internal/batch_layout.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <algorithm>

namespace stoker::detail {
namespace {

/// A batch whose upload may still be under way.
struct Arriving {
  RecordBatch batch;
  std::shared_ptr<Fence> fence;
};

}  // namespace

Pipeline record_pipeline(const Dataset& dataset, const LoaderOptions& options) {
  const Device device = options.device;
  auto normalizer = dataset.size() > 0 ? Normalizer::of(options.transform, dataset) : std::nullopt;
  // Images travel to a device as they are stored, which is a quarter of the bytes for uint8.
  std::function<Tensor(const Tensor&)> normalize_there;
  if (normalizer && !device.is_cpu()) {
    normalize_there = normalizer->on(device);
    normalizer.reset();
  }
  const BatchLayout layout(dataset.fields(), std::move(normalizer));
  const auto rows = std::max<std::int64_t>(std::min(options.batch_size, dataset.size()), 0);
  if (layout.bytes(rows) > memory_budget()) {
    fail("a batch of {} samples takes {} MB, more than this machine's memory; lower the batch size",
         rows, layout.bytes(rows) / 1'000'000);
  }

  MakeBatch make = [=](std::span<const std::int64_t> indices, const std::stop_token& stop) {
    const auto staging = device.backend().allocate_staging(layout.bytes(std::ssize(indices)));
    layout.fill(*staging, dataset.source(), indices, stop);
    auto [buffer, fence] = device.backend().upload(staging);
    return std::make_shared<Arriving>(layout.view(buffer, device, indices), std::move(fence));
  };
  const auto deliver = [=](AnyBatch& any) {
    auto& [batch, fence] = *static_cast<Arriving*>(any.get());
    if (const auto upload = std::move(fence)) upload->order_before_later_work();
    if (normalize_there) batch["image"] = normalize_there(batch["image"]);
    any = AnyBatch(any, &batch);
  };
  return {dataset.size(), layout.bytes(rows), [make = std::move(make)] { return make; }, deliver};
}

void refuse_record_options(const LoaderOptions& options) {
  if (!options.transform.empty() || !options.device.is_cpu() ||
      options.prefetch_bytes != LoaderOptions().prefetch_bytes) {
    fail(
        "transform, device and prefetch_bytes apply to a shared dataset of Records with no "
        "batcher; with your "
        "own types, do that work in the batcher");
  }
}

}  // namespace stoker::detail
