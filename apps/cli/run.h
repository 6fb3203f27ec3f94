#pragma once

#include <stoker/dataset/open.h>
#include <stoker/dataset/table_encoding.h>
#include <stoker/dataset/transform.h>
#include <stoker/train/models.h>
#include <stoker/train/task.h>

#include <nlohmann/json_fwd.hpp>

#include <optional>

namespace stoker::cli {

/// What a run on windows of tokens has in place of classes.
struct Vocabulary {
  std::int64_t size = 0;
  bool is_text = false;
  std::string stored_type = {};  // As in `TokenOptions`, as is the next.
  std::int64_t stride = 0;
};

/// What it takes to use a run's weights again.
struct Run {
  std::string model;  // One of the built-in ones, or "layers".
  Field input;        // Its type as it is read, and its shape as the model gets it.
  ImageOptions images;
  std::vector<std::string> classes;
  Transforms training_transform;
  Transforms validation_transform;
  /// If training held samples out: their indices, and the fingerprint of the data they are from.
  std::vector<std::int64_t> held_out;
  std::string data_fingerprint;
  std::optional<TableEncoding> table = std::nullopt;
  /// As in `TableOptions`.
  std::string label_column = {};
  std::vector<std::string> missing = {};
  Spelling spelling = {};

  /// With neither this nor a table, the data is images.
  std::optional<Vocabulary> vocabulary = std::nullopt;
  ModelOptions model_options = {};
  std::string layers = {};  // In TOML.
  std::string loss = {};

  /// It leaves out the held-out samples.
  nlohmann::ordered_json to_json() const;
  static Run from_json(const nlohmann::ordered_json& json);

  /// Its loss is neither smoothed nor weighted.
  Task task() const;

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

}  // namespace stoker::cli
