#pragma once

#include "data_flags.h"
#include "run_folder.h"

namespace stoker::cli {

struct TrainingData {
  Dataset training;
  std::optional<Dataset> validation;
  std::string validation_name;    // Such as "val" or "held-out".
  std::string validation_origin;  // For errors.
  std::vector<ImageInfo> survey;  // Of the training data, if it is image files.
};

/// Opens DATA and what to validate on: `val` if that is not empty, else DATA's validation split,
/// else a stratified fifth of DATA. Fills in what `run` says about the data, but for its `input`.
TrainingData open_training_data(const std::string& data, const std::string& val,
                                const DataSettings& settings, Run& run);

}  // namespace stoker::cli
