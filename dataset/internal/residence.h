#pragma once

#include <stoker/dataset/internal/batch_draft.h>

#include <atomic>
#include <mutex>

namespace stoker {

/// A dataset that is kept on a device. A sample goes there with the first batch that has it, as it
/// is before the first random transform. From then on the host sends its index and where to crop,
/// and the device makes the same batch that the host would.
class Residence {
 public:
  /// What the host sends for one batch.
  struct Order {
    Arriving table;
    std::optional<Arriving> rows;  // If some of them are new to the device.
    std::vector<std::int64_t> newcomers;
  };

  /// Null unless the device can do the recipe's work, and the samples fit in `budget` bytes, which
  /// is as in `LoaderOptions`. The recipe must outlive it.
  static std::unique_ptr<Residence> of(const BatchRecipe& recipe,
                                       std::optional<std::int64_t> budget);

  std::int64_t bytes() const;
  /// For one thread at a time.
  RecordBatch assemble(Order& order);

 private:
  friend class ResidentDraft;

  Residence(const BatchRecipe& recipe, Transforms fixed);

  bool can_crop() const;
  void move_in();
  void prepare_last_step();
  Tensor gather(std::size_t field, const RecordBatch& table) const;

  const BatchRecipe& recipe_;
  std::size_t first_move_;  // The transforms from this one on are left to the device.
  BatchRecipe stored_;
  BatchLayout table_;
  std::vector<Tensor> columns_;
  std::optional<detail::ChannelLevels> levels_;
  std::function<void(RecordBatch&)> last_step_;  // If there is no image to crop.
  std::vector<std::atomic<bool>> is_resident_;
};

/// Stands in for a `BatchDraft`, and reads only the samples that the device lacks.
class ResidentDraft {
 public:
  ResidentDraft(const Residence& residence, const detail::BatchPlan& plan);

  void fill(std::int64_t first, std::int64_t last, const std::stop_token& stop);
  void erase(std::int64_t row);
  Residence::Order finish();

 private:
  BatchDraft& new_rows();
  void draw_frames(std::int64_t first, std::int64_t last);

  const Residence& residence_;
  const detail::BatchPlan& plan_;
  std::vector<std::int64_t> newcomers_;  // For each row, its index, or -1 if it is resident.
  std::int64_t frames_per_row_;
  std::vector<primitive::Frame> frames_;
  std::mutex mutex_;
  std::optional<BatchDraft> new_rows_;
};

}  // namespace stoker
