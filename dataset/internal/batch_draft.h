#pragma once

#include <stoker/dataset/internal/arriving.h>
#include <stoker/dataset/internal/batch_layout.h>
#include <stoker/dataset/internal/padder.h>
#include <stoker/dataset/internal/sample_reader.h>
#include <stoker/dataset/transforms/mixer.h>

namespace stoker {

struct BatchSettings {
  std::int64_t batch_size = 1;
  Transforms transforms = {};
  int views = 1;
  std::int64_t cache_bytes = 0;
  Device device = {};
  /// Whether the batch goes to a device other than the CPU, now or later.
  bool travels = false;
  std::optional<Sequences> sequences = {};
  std::int64_t first_index = 0;  // The sample that all others must be like.
};

/// How a dataset's samples become batches: all that is decided once.
class BatchRecipe {
 public:
  /// It may transform the first sample, to learn what comes out. Throws if the settings do not fit.
  BatchRecipe(Dataset dataset, BatchSettings settings);

  /// Of one delivered sample, with `Field::any` for a size that changes from batch to batch.
  const std::vector<Field>& fields() const { return delivered_; }
  /// The host memory of a full batch.
  std::int64_t bytes() const { return bytes_; }
  const ImageCache* cache() const { return cache_.get(); }

  const Dataset& dataset() const { return dataset_; }
  /// Its transforms lack those of the last step.
  const BatchSettings& settings() const { return settings_; }

  /// The last step for a batch that travels, once it is on `device`. It may be empty.
  std::function<void(RecordBatch&)> last_step(Device device) const;
  const std::optional<Normalizer>& last_normalizer() const { return on_device_; }

 private:
  friend class BatchDraft;

  SamplePlan plan(const Source& source) const {
    return {source, settings_.transforms, settings_.views, cache_.get()};
  }
  /// Takes a final `Normalize` and `ToType` out of the transforms. The list starts with the former.
  Transforms take_last_steps();
  void normalize_on_device(const Transforms& steps);
  void lay_out();

  Dataset dataset_;
  BatchSettings settings_;
  /// Samples of one shape that are at most normalised are copied field by field, which is quickest
  /// for small ones. All others go through a `SampleReader`.
  bool copies_rows_;
  std::optional<Normalizer> normalizer_;  // For copied rows.
  std::optional<Normalizer> on_device_;
  std::optional<Padder> padder_;
  std::unique_ptr<ImageCache> cache_;
  std::optional<Mixer> mixer_;
  std::vector<Field> made_;  // What a reader gives.
  /// For each of those, its place in the layout, or -1 if it is kept apart until the batch is
  /// whole.
  std::vector<int> places_;
  std::vector<std::size_t> strings_;  // Those that become strings, which are kept apart too.
  BatchLayout layout_;
  std::vector<Field> delivered_;
  std::int64_t bytes_ = 0;
};

/// One batch in the making. Several threads may fill different rows at once.
class BatchDraft {
 public:
  /// All three must outlive this. `source` has the schema of the recipe's dataset.
  BatchDraft(const BatchRecipe& recipe, const detail::BatchPlan& plan, const Source& source);

  void fill(std::int64_t first, std::int64_t last, const std::stop_token& stop);
  /// Moves the later rows up. The plan must then lose that row too.
  void erase(std::int64_t row);
  /// After all rows are filled.
  Arriving finish();

 private:
  class Row;

  std::span<Tensor> apart(std::size_t field);
  /// Empty unless the field becomes strings.
  std::span<std::string> strings(std::size_t field);
  Tensor view(std::size_t place, const std::shared_ptr<Buffer>& buffer, Device device) const;
  void mix(const Mixer& mixer);

  const BatchRecipe& recipe_;
  const detail::BatchPlan& plan_;
  const Source& source_;
  std::int64_t room_;  // In rows.
  std::shared_ptr<Buffer> staging_;
  std::vector<Tensor> apart_;         // Row by row, for each field that is made.
  std::vector<std::string> strings_;  // Row by row, for each that becomes strings.
  std::vector<std::int64_t> labels_;  // Before mixing.
};

}  // namespace stoker
