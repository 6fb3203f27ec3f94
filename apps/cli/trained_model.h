#pragma once

#include "data_flags.h"
#include "run_folder.h"

namespace stoker::cli {

/// The folder RUN, ready for one pass over other data with the run's own preprocessing.
struct TrainedModel {
  DataSettings settings;
  Run run;
  Sequential model;
};

TrainedModel read_trained_model(const Flags& flags);

}  // namespace stoker::cli
