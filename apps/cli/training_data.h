#pragma once

#include "data_flags.h"
#include "run.h"

namespace stoker::cli {

struct TrainingData {
  Dataset training;  // With a `stream`, its first samples.
  std::optional<Dataset> validation = std::nullopt;
  std::string validation_name = {};    // Such as "val" or "held-out".
  std::string validation_origin = {};  // For errors.
  std::vector<ImageInfo> survey = {};  // Of the training data, if it is image files.
  std::optional<Stream<Record>> stream = std::nullopt;
};

void add_target_flags(Flags& flags);

/// Opens DATA and what to validate on: --val, else DATA's validation split, else a fifth of DATA.
/// Fills in what `run` says about the data, but for its `input`. A table's encoding that `run` has
/// already is kept.
TrainingData open_training_data(const Flags& flags, const DataSettings& settings, Run& run);

}  // namespace stoker::cli
