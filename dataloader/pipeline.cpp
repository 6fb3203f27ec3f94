#include <stoker/dataloader/pipeline.h>
#include <stoker/dataset/internal/record_source.h>
#include <stoker/dataset/transforms/rules.h>
#include <stoker/device/internal/fail.h>

namespace stoker::detail {

using Numbered = std::pair<std::int64_t, AnyItem>;

HeldItems::HeldItems(std::vector<Numbered> items) : items_(std::move(items)) {
  std::ranges::sort(items_, {}, &Numbered::first);
}

std::size_t HeldItems::place_of(std::int64_t index) const {
  const auto found = std::ranges::lower_bound(items_, index, {}, &Numbered::first);
  if (found == items_.end() || found->first != index) {
    fail("the stream's item {} is not held", index);
  }
  return found - items_.begin();
}

LoaderOptions without_batch_work(LoaderOptions options) {
  options.sequences.reset();
  options.transform.clear();
  options.views = 1;
  options.device = {};
  options.cache_bytes = 0;
  options.resident_bytes.reset();
  options.prefetch_bytes = LoaderOptions().prefetch_bytes;
  return options;
}

Record transform_record(const Record& record, std::int64_t index, const Transforms& transforms,
                        Random random) {
  return get_transformed(dataset_at(index, record), index, transforms, random);
}

void refuse_record_options(const LoaderOptions& options, bool has_records, bool moves_to_devices) {
  if ((!options.transform.empty() && !has_records) || has_any<MixUp, CutMix>(options.transform)) {
    fail(
        "transforms take samples that are Records, and mixup and cutmix take no batcher; with your "
        "own types, do that work in the batcher");
  }
  check_transforms(options.transform);
  if (options.views != 1 || options.cache_bytes != 0 || options.resident_bytes.value_or(0) != 0 ||
      options.prefetch_bytes != LoaderOptions().prefetch_bytes) {
    fail(
        "views, cache_bytes, resident_bytes and prefetch_bytes apply to a shared dataset of "
        "Records with no batcher");
  }
  if (!options.device.is_cpu() && !moves_to_devices) {
    fail("to deliver your own batch type to {}, give it a const method to(Device)", options.device);
  }
  if (const auto& s = options.sequences;
      s && (!s->groups() || s->pack_length != 0 || s->max_length != 0 || s->pad_left)) {
    fail(
        "padding, cutting and packing apply to a shared dataset of Records with no batcher; with "
        "your own types, sequences can be sorted by length, bucketed, or given a token budget");
  }
}

}  // namespace stoker::detail
