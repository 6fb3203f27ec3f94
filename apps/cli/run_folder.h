#pragma once

#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/open.h>
#include <stoker/dataset/table_encoding.h>
#include <stoker/dataset/transform.h>
#include <stoker/train/layers.h>
#include <stoker/train/learner.h>

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <optional>

namespace stoker::cli {

/// What it takes to use a run's weights again.
struct Run {
  std::string model;
  Field input;  // Its type as it is read, and its shape as the model gets it.
  ImageOptions images;
  std::vector<std::string> classes;
  Transforms training_transform;
  Transforms validation_transform;
  /// If training held samples out: their indices, and the fingerprint of the data they are from.
  std::vector<std::int64_t> held_out;
  std::string data_fingerprint;
  std::optional<TableEncoding> table = std::nullopt;  // Or else the data is images.
  /// As in `TableOptions`.
  std::string label_column = {};
  std::vector<std::string> missing = {};
  Spelling spelling = {};

  Task task() const;
  /// The root of a mean squared error, in the target's own unit. None for classes.
  std::optional<double> rmse(const Evaluation& evaluation) const;

  Sequential make_model(std::uint64_t seed = 0) const;
  /// The options under which other data is decoded and numbered as this run's was.
  OpenOptions opening(OpenOptions options) const;
  /// Throws unless the model can take these samples, after `transforms`.
  void check_input(const Dataset& dataset, const Transforms& transforms,
                   const std::string& name) const;
  /// And unless it knows their labels.
  void check_fits(const Dataset& dataset, const Transforms& transforms,
                  const std::string& name) const;
};

/// What `Run::input` is for this data.
Field input_of(const Dataset& dataset, const Transforms& transforms);

/// Throws unless it has samples, and they have labels.
void require_labels(const Dataset& dataset, const std::string& name);

/// A folder that this process alone may write a run into.
class RunFolder {
 public:
  /// Refuses a folder that has files in it, unless `overwrite`.
  static RunFolder at(const std::filesystem::path& path, bool overwrite);
  /// The first of runs/STEM-1, runs/STEM-2 and so on that is free.
  static RunFolder numbered(const std::string& stem);

  const std::filesystem::path& path() const { return path_; }
  /// `history` is kept for people to read: the settings and the metrics.
  void save(const Run& run, const Module& model, const nlohmann::ordered_json& history) const;

 private:
  explicit RunFolder(std::filesystem::path path) : path_(std::move(path)), lock_(path_, false) {}

  std::filesystem::path path_;
  FolderLock lock_;
};

Run load_run(const std::filesystem::path& folder);

/// From a safetensors file, or from a run folder's.
void load_weights(Module& model, const std::filesystem::path& path);

}  // namespace stoker::cli
