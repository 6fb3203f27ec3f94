#pragma once

#include <stoker/dataset/transform.h>

#include <vector>

namespace stoker::cli {

/// What `train` does to a dataset that it is given no transforms for. Image files, whose headers
/// are in `survey`, are brought to one size and augmented. All images are normalised by their own
/// statistics.
Transforms choose_transforms(const Dataset& training, const std::vector<ImageInfo>& survey);

}  // namespace stoker::cli
