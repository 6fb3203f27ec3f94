#pragma once

#include <stoker/train/learner.h>

#include "training_data.h"

/// How `train` optimises.
namespace stoker::cli {

void add_recipe_flags(Flags& flags);

/// Fills in the flags that are not given, as suits the model and the data, and the run's loss.
void choose_recipe(Flags& flags, Run& run, const TrainingData& data);

std::unique_ptr<Optimizer> make_optimizer(const Flags& flags, const Run& run, const Module& model);
Task make_task(const Flags& flags, const Run& run, const TrainingData& data, Device device);
/// Without callbacks, and without a folder for the checkpoints.
FitOptions make_fit_options(const Flags& flags, const Run& run, const TrainingData& data);

}  // namespace stoker::cli
