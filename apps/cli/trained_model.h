#pragma once

#include "data_flags.h"
#include "run.h"

namespace stoker::cli {

/// The folder RUN, ready for one pass over other data with the run's own preprocessing.
struct TrainedModel {
  DataSettings settings;
  Run run;
  Sequential model;
};

/// A run folder or one of its checkpoints.
std::pair<Run, Sequential> load_model(const std::string& path, Device device);

TrainedModel read_trained_model(const Flags& flags);

}  // namespace stoker::cli
