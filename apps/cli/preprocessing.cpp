#include "preprocessing.h"

#include <stoker/dataset/survey.h>

namespace stoker::cli {

Transforms choose_transforms(const Dataset& training, const std::vector<ImageInfo>& survey) {
  constexpr int largest_side = 64;  // The built-in models' last layers grow with the area.
  Transforms transforms;
  if (!survey.empty()) {
    const auto [height, width] = spread_of_sizes(survey);
    const Size usual(height.median, width.median);
    if (std::max(usual.height, usual.width) <= largest_side) {
      // The resize is for odd ones out, and costs the others nothing.
      transforms = {Resize{usual}, PaddedCrop{usual, std::min(usual.height, usual.width) / 16},
                    Flip{}};
    } else {
      transforms = {RandomResizedCrop{largest_side, {0.5F, 1}}, Flip{}};
    }
  }
  transforms.emplace_back(measure_normalize(training, without_augmentation(transforms)));
  return transforms;
}

}  // namespace stoker::cli
