#pragma once

#include <stoker/dataset/internal/files.h>
#include <stoker/train/checkpoint.h>

#include <nlohmann/json.hpp>

namespace stoker {

/// A checkpoint is safetensors, with the rest as the text of a JSON object in one more tensor.
struct CheckpointContent {
  Record tensors;
  nlohmann::json facts;

  static CheckpointContent read(const std::filesystem::path& file);
};

/// A fit's claim on its folder, and the timing of its checkpoints.
class CheckpointFolder {
 public:
  using Clock = std::chrono::steady_clock;

  explicit CheckpointFolder(CheckpointOptions options);
  CheckpointFolder(const CheckpointFolder&) = delete;
  CheckpointFolder& operator=(const CheckpointFolder&) = delete;
  ~CheckpointFolder();

  /// The one to resume from, if any.
  std::optional<std::filesystem::path> latest() const;
  /// Nothing if there are none of this fit.
  Record best_weights() const;

  bool is_due_by_time() const { return Clock::now() - saved_at_ >= options_.every; }
  bool is_due_after(std::int64_t epochs) const;
  /// `best` is written too, unless it is empty. Gives the checkpoint's path.
  std::filesystem::path save(std::int64_t step, CheckpointContent content, const Record& best);

  /// With all else that a checkpoint brings about.
  void note_saving_time(Clock::time_point started) {
    saved_at_ = Clock::now();
    time_to_save_ = saved_at_ - started;
  }

 private:
  void write(const std::filesystem::path& file, CheckpointContent content) const;

  CheckpointOptions options_;
  FolderLock lock_;
  bool holds_this_fit_ = false;
  Clock::time_point saved_at_ = Clock::now();
  Clock::duration time_to_save_ = {};
};

}  // namespace stoker
