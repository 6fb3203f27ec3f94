#pragma once

#include <stoker/dataset/internal/files.h>

#include "config.h"
#include "run.h"

namespace stoker::cli {

/// Weights, with their run if they came with one.
struct Saved {
  Record weights;
  std::filesystem::path file;
  std::optional<Run> run = std::nullopt;
  Config config = {};  // Of a checkpoint.

  /// From a run folder, the last checkpoint of an unfinished one, a checkpoint, or safetensors.
  static Saved load(const std::filesystem::path& path);
  /// What a checkpoint must hold for that.
  static std::string description(const Run& run, const Config& config);
};

/// A folder that this process alone may write a run into.
class RunFolder {
 public:
  /// Refuses a folder that has files in it, unless `may_have_files`.
  static RunFolder at(const std::filesystem::path& path, bool may_have_files);
  /// The first of runs/STEM-1, runs/STEM-2 and so on that is free.
  static RunFolder numbered(const std::string& stem);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path checkpoints() const;
  std::filesystem::path config_file() const;
  /// But for those that a killed run left unfinished.
  bool has_files() const;
  bool is_finished() const;

  void remove_earlier_run() const;
  /// All that is known before training.
  void save_settings(const Run& run, Config config) const;
  /// `history` is kept for people to read.
  void save(const Run& run, const Module& model, const nlohmann::ordered_json& history) const;

 private:
  explicit RunFolder(std::filesystem::path path) : path_(std::move(path)), lock_(path_, false) {}

  std::filesystem::path path_;
  FolderLock lock_;
};

}  // namespace stoker::cli
