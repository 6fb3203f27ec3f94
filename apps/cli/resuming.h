#pragma once

#include <stoker/train/ranks.h>

#include "run_folder.h"
#include "terminal.h"

namespace stoker::cli {

struct Resumption {
  std::optional<RunFolder> folder = std::nullopt;
  std::optional<Run> run = std::nullopt;  // If there is a checkpoint.
};

/// Claims the folder for --resume, and fills in the flags from its run. Throws if one that is given
/// would make it another run. Rank 0 alone looks at the folder, and tells the others.
Resumption prepare_resumption(Flags& flags, const Report& report, const Ranks& ranks);

}  // namespace stoker::cli
