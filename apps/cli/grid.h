#pragma once

#include <stoker/dataset/transform.h>

namespace stoker::cli {

/// The images of a batch side by side, as one uint8 RGB image. The normalisation in `transforms` is
/// undone, and a mask is drawn beside its image with a colour for each class.
Tensor draw_grid(const Record& batch, const Transforms& transforms);

}  // namespace stoker::cli
