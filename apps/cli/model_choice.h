#pragma once

#include "run_folder.h"
#include "terminal.h"

/// Which model `train` makes, and what it starts from.
namespace stoker::cli {

void add_model_flags(Flags& flags);

/// What --weights names, if it is given.
std::optional<Saved> read_weights(const Flags& flags);

/// Sets the run's model from the flags, or else from what it starts from. It may stay empty.
void name_model(const Flags& flags, const std::optional<Saved>& start, Run& run);

/// Settles the rest, once the run's input is known.
void size_model(Flags& flags, Run& run);

/// Loads the weights, with a new head for other classes, and tells the user.
void start_from(const Saved& start, const Run& run, Sequential& model, const Report& report);

}  // namespace stoker::cli
