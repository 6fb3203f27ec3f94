#pragma once

#include <stoker/dataset/record.h>

#include <chrono>
#include <filesystem>
#include <optional>

namespace stoker {

struct CheckpointOptions {
  /// What becomes of checkpoints that are in the folder already.
  enum class Earlier : std::uint8_t { Refuse, Resume, Replace };

  /// With none, nothing is saved.
  std::filesystem::path folder = {};
  /// Replaced ones stay until the first new one is made.
  Earlier earlier = Earlier::Refuse;
  /// The last so many are kept, and the best.
  std::int64_t keep = 2;
  /// By default after each epoch, unless saving would then take over a tenth of the time.
  std::optional<std::int64_t> every_epochs = std::nullopt;
  /// Within an epoch.
  std::chrono::duration<double> every = std::chrono::minutes(5);
  /// Kept in each one: whatever it takes to use the weights, such as class names and preprocessing.
  std::string description = {};
};

/// What there is to use in a checkpoint.
struct Checkpoint {
  Record weights;  // The averaged ones, if there are any.
  std::string description;

  /// Throws if the file is no checkpoint, or one of a later version.
  static Checkpoint load(const std::filesystem::path& file);
  /// Tells a checkpoint's tensors from plain weights.
  static bool is_one(const Record& tensors);

  /// The files that a fit can resume from, newest first.
  static std::vector<std::filesystem::path> list(const std::filesystem::path& folder);
  /// It holds no more than the weights and the description, and may be absent.
  static std::filesystem::path best_in(const std::filesystem::path& folder) {
    return folder / "best.safetensors";
  }
};

}  // namespace stoker
