#include <stoker/dataloader/pipeline.h>
#include <stoker/dataset/internal/batch_draft.h>
#include <stoker/dataset/internal/record_source.h>
#include <stoker/dataset/internal/residence.h>
#include <stoker/device/internal/fail.h>

#include <format>
#include <mutex>

namespace stoker::detail {
namespace {

/// Around a `BatchDraft` or a `ResidentDraft`.
template <class Inner>
class RecordDraft final : public Draft {
 public:
  /// `source` is what the inner draft reads, if nothing else keeps that alive.
  template <class... Arguments>
  explicit RecordDraft(std::optional<Dataset> source, const Arguments&... arguments)
      : source_(std::move(source)), draft_(arguments...) {}

  void fill(std::int64_t first, std::int64_t last, Hand& hand) override {
    draft_.fill(first, last, hand.stop);
  }
  void erase(std::int64_t row) override { draft_.erase(row); }
  AnyBatch finish() override {
    return std::make_shared<decltype(draft_.finish())>(draft_.finish());
  }

 private:
  std::optional<Dataset> source_;
  Inner draft_;
};

/// Makes an `Arriving` into the `RecordBatch` in it, on one device.
class Reception {
 public:
  explicit Reception(std::optional<Device> device) : device_(device) {}

  void deliver(const BatchRecipe& recipe, AnyBatch& any) const {
    if (device_) std::call_once(is_prepared_, [&] { last_step_ = recipe.last_step(*device_); });
    auto& arriving = *static_cast<Arriving*>(any.get());
    arriving.arrive();
    if (last_step_) last_step_(arriving.batch);
    any = AnyBatch(std::move(any), &arriving.batch);
  }

 private:
  std::optional<Device> device_;  // None if the batch is to travel on.
  mutable std::once_flag is_prepared_;
  mutable std::function<void(RecordBatch&)> last_step_;
};

/// What datasets and streams of records have in common.
class RecordPipeline : public Pipeline {
 public:
  void deliver(AnyBatch& batch) const override { reception_.deliver(recipe(), batch); }

  Courier courier(Device device) const override {
    return {[device](const AnyBatch& batch) {
              auto sent =
                  std::make_shared<Arriving>(Arriving{*static_cast<RecordBatch*>(batch.get())});
              sent->upload_host_fields(device);
              return sent;
            },
            [this, reception = std::make_shared<Reception>(device)](AnyBatch& batch) {
              reception->deliver(recipe(), batch);
            }};
  }

  std::vector<Field> fields() const override { return recipe().fields(); }

 protected:
  RecordPipeline(Traits traits, const Blueprint& blueprint)
      : Pipeline(std::move(traits)),
        reception_(blueprint.travels ? std::nullopt : std::optional(blueprint.options.device)) {
    const LoaderOptions& options = blueprint.options;
    const int sharers = options.batch_is_global ? options.world_size.value_or(1) : 1;
    settings_ = {.batch_size = ceil_div(options.batch_size, sharers),
                 .transforms = options.transform,
                 .views = options.views,
                 .cache_bytes = options.cache_bytes,
                 .device = options.device,
                 .travels = blueprint.travels || !options.device.is_cpu(),
                 .sequences = options.sequences,
                 .first_index = blueprint.range ? blueprint.range->first : 0};
    if (options.sequences) sequences_ = options.sequences->fields;
  }

  virtual const BatchRecipe& recipe() const = 0;

  BatchSettings settings_;
  std::vector<SequenceField> sequences_;

 private:
  Reception reception_;
};

class DatasetPipeline final : public RecordPipeline {
 public:
  DatasetPipeline(const Dataset& dataset, const Sampler& mixing, const Blueprint& blueprint)
      : RecordPipeline({dataset.size(), mixing}, blueprint),
        recipe_(dataset, fitted(dataset, blueprint.options)),
        resident_budget_(blueprint.options.resident_bytes) {
    traits_.batch_bytes = recipe_.bytes();
    traits_.blocks = dataset.blocks();
    if (resident_budget_.value_or(0) < 0) {
      fail("resident_bytes is {}, and cannot be negative", resident_budget_.value_or(0));
    }
  }

  std::int64_t length(std::int64_t index, HeldItems* /*held*/, Hand& hand) const override {
    return sample_length(recipe_.dataset(), index, sequences_, hand.stop);
  }
  std::unique_ptr<Draft> draft(const Assignment& assignment) const override {
    if (const Residence* home = residence()) {
      return std::make_unique<RecordDraft<ResidentDraft>>(std::nullopt, *home, assignment);
    }
    return std::make_unique<RecordDraft<BatchDraft>>(std::nullopt, recipe_, assignment,
                                                     recipe_.dataset().source());
  }
  void deliver(AnyBatch& batch) const override {
    Residence* home = residence();
    if (home == nullptr) return RecordPipeline::deliver(batch);
    batch =
        std::make_shared<RecordBatch>(home->assemble(*static_cast<Residence::Order*>(batch.get())));
  }

  std::string fingerprint() const override {
    std::string text = recipe_.dataset().fingerprint();
    for (const int plane : recipe_.dataset().source().schema().planes) {
      text += std::format(" plane {}", plane);
    }
    return text;
  }
  std::string name(std::int64_t index) const override { return recipe_.dataset().name(index); }
  std::vector<Field> stored_fields() const override { return recipe_.dataset().fields(); }
  void add_statistics(LoaderStatistics& statistics) const override {
    statistics.resident_bytes = resident_bytes_;
    if (recipe_.cache() == nullptr) return;
    statistics.cache_bytes = recipe_.cache()->used_bytes();
    statistics.cache_is_full = recipe_.cache()->is_full();
  }

 private:
  const BatchRecipe& recipe() const override { return recipe_; }

  /// Decided at the first batch, so that a loader takes no memory until it is used, and one for
  /// validation takes its share of what training has left.
  Residence* residence() const {
    std::call_once(is_decided_, [&] {
      try {
        residence_ = Residence::of(recipe_, resident_budget_);
        if (residence_) resident_bytes_ = residence_->bytes();
      } catch (const Error&) {
        return;  // The device is full, and the host can make the same batches.
      }
    });
    return residence_.get();
  }

  /// A batch size above the dataset's asks for all of it, unless samples can come again.
  BatchSettings fitted(const Dataset& dataset, const LoaderOptions& options) const {
    BatchSettings settings = settings_;
    const bool packs = options.sequences && options.sequences->pack_length > 0;
    if (options.sampler.rules() == nullptr && traits_.sampler.rules() == nullptr && !packs) {
      settings.batch_size = std::min(settings.batch_size, dataset.size());
    }
    return settings;
  }

  BatchRecipe recipe_;
  std::optional<std::int64_t> resident_budget_;
  mutable std::once_flag is_decided_;
  mutable std::unique_ptr<Residence> residence_;
  mutable std::atomic<std::int64_t> resident_bytes_ = 0;
};

/// Its recipe waits for the first item that can be read.
class StreamPipeline final : public RecordPipeline {
 public:
  StreamPipeline(Stream<Record> stream, const Blueprint& blueprint)
      : RecordPipeline({}, blueprint), stream_(std::move(stream)) {
    if (settings_.cache_bytes != 0 || blueprint.options.resident_bytes.value_or(0) != 0) {
      fail("a stream's items do not come again, so it takes no cache and stays on no device");
    }
  }

  AnyReader open_stream(std::int64_t epoch) const override { return stream_.open(epoch); }

  void learn_from(AnyItem& item, std::int64_t index) const override {
    if (learned() != nullptr) return;
    const Dataset first = dataset_at(index, settled_value_of<Record>(item, index));
    BatchSettings settings = settings_;
    settings.first_index = index;
    auto made = std::make_unique<BatchRecipe>(first.with_classes(stream_.classes), settings);
    const std::scoped_lock lock(mutex_);
    if (!recipe_) recipe_ = std::move(made);
  }

  std::int64_t length(std::int64_t index, HeldItems* held, Hand& /*hand*/) const override {
    return record_length(held->get_and_keep<Record>(index), sequences_);
  }

  std::unique_ptr<Draft> draft(const Assignment& assignment) const override {
    Schema schema = recipe().dataset().source().schema();
    schema.size = most_samples;
    const Items<Record> held(Items<Record>::Parts{
        most_samples, [items = assignment.held.get()](std::int64_t index, const auto& /*stop*/) {
          return items->get<Record>(index);
        }});
    const Dataset source = dataset_of(std::move(schema), held);
    return std::make_unique<RecordDraft<BatchDraft>>(source, recipe(), assignment, source.source());
  }

  std::string fingerprint() const override { return stream_.fingerprint; }

 private:
  const BatchRecipe* learned() const {
    const std::scoped_lock lock(mutex_);
    return recipe_.get();
  }

  const BatchRecipe& recipe() const override {
    const BatchRecipe* made = learned();
    if (made == nullptr) {
      fail("a stream's fields are not known before its first batch; call peek()");
    }
    return *made;
  }

  Stream<Record> stream_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<const BatchRecipe> recipe_;
};

}  // namespace

Blueprint record_blueprint(const Dataset& dataset, const LoaderOptions& options,
                           const Sampler& mixing) {
  return {[=](const Blueprint& blueprint) {
            return std::make_shared<DatasetPipeline>(dataset, mixing, blueprint);
          },
          options};
}

Blueprint record_blueprint(Stream<Record> records, const LoaderOptions& options) {
  return {[stream = std::move(records)](const Blueprint& blueprint) {
            return std::make_shared<StreamPipeline>(stream, blueprint);
          },
          options};
}

}  // namespace stoker::detail
