#pragma once

#include "training_data.h"

/// How `train` prepares its images. Weights fit the preprocessing that they were trained with, so
/// that of an `earlier` run stands wherever no flag says otherwise.
namespace stoker::cli {

void inherit(const Run& earlier, const Flags& flags, DataSettings& settings, Run& run);

/// Fills in the run's transforms and input, and the flags for them, and throws unless all the data
/// fits them.
void choose_preprocessing(Flags& flags, const TrainingData& data, const std::optional<Run>& earlier,
                          Run& run);

}  // namespace stoker::cli
