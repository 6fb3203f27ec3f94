#pragma once

#include "sharing.h"
#include "terminal.h"
#include "training_data.h"

/// What `train` shows to people.
namespace stoker::cli {

/// The data, what is done to it, the model, and the recipe.
void introduce(const Report& report, const Flags& flags, const TrainingData& data, const Run& run,
               const Module& model, const LoaderOptions& loading, const Sharing& sharing);

}  // namespace stoker::cli
