#pragma once

#include <stoker/dataloader/options.h>

#include <string>
#include <vector>

namespace stoker::cli {

struct Problem {
  std::int64_t index;
  std::string path;
  std::string error;
};

struct Findings {
  std::vector<ImageInfo> images;  // Of the image files that are sound.
  std::vector<Problem> problems;
  std::int64_t checked = 0;
};

/// Reads and decodes every sample whole, and then puts it through the transforms.
Findings check_samples(const Dataset& dataset, const LoaderOptions& loading);

}  // namespace stoker::cli
