#include <stoker/dataloader/engine.h>
#include <stoker/dataset/internal/batch_draft.h>
#include <stoker/device/internal/fail.h>

namespace stoker::detail {
namespace {

class RecordDraft final : public Draft {
 public:
  RecordDraft(const BatchRecipe& recipe, const BatchPlan& plan)
      : draft_(recipe, plan.indices, plan.epoch, plan.first_position) {}

  void fill(std::int64_t first, std::int64_t last, const std::stop_token& stop) override {
    draft_.fill(first, last, stop);
  }
  AnyBatch finish() override { return std::make_shared<Arriving>(draft_.finish()); }

 private:
  BatchDraft draft_;
};

}  // namespace

Pipeline record_pipeline(const Dataset& dataset, const LoaderOptions& options) {
  const auto recipe = std::make_shared<const BatchRecipe>(
      dataset, BatchSettings{options.batch_size, options.transform, options.views,
                             options.cache_bytes, options.device});
  Pipeline pipeline{
      .samples = dataset.size(), .batch_bytes = recipe->bytes(), .fields = recipe->fields()};
  pipeline.draft = [recipe](const BatchPlan& plan) {
    return std::make_unique<RecordDraft>(*recipe, plan);
  };
  pipeline.deliver = [recipe](AnyBatch& any) {
    auto& [batch, fence] = *static_cast<Arriving*>(any.get());
    if (const auto upload = std::move(fence)) upload->order_before_later_work();
    recipe->deliver(batch);
    any = AnyBatch(any, &batch);
  };
  pipeline.add_statistics = [recipe](LoaderStatistics& statistics) {
    if (recipe->cache() == nullptr) return;
    statistics.cache_bytes = recipe->cache()->used_bytes();
    statistics.cache_is_full = recipe->cache()->is_full();
  };
  return pipeline;
}

void refuse_record_options(const LoaderOptions& options) {
  if (!options.transform.empty() || options.views != 1 || !options.device.is_cpu() ||
      options.cache_bytes != 0 || options.prefetch_bytes != LoaderOptions().prefetch_bytes) {
    fail(
        "transform, views, device, cache_bytes and prefetch_bytes apply to a shared dataset of "
        "Records with no batcher; with your own types, do that work in the batcher");
  }
}

}  // namespace stoker::detail
