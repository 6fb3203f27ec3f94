#include "preprocessing.h"

#include <stoker/dataset/survey.h>

namespace stoker::cli {
namespace {

/// Image files, whose headers are in `survey`, are brought to one size and augmented. All images
/// are normalised by their own statistics.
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

}  // namespace

void inherit_decoding(const Run& earlier, const Flags& flags, DataSettings& settings) {
  ImageOptions& images = settings.open.images;
  if (!flags.given("channels")) images.channels = earlier.images.channels;
  if (!flags.given("depth")) images.depth = earlier.images.depth;
  if (!flags.given("planes")) images.planes = earlier.images.planes;
  settings.has_depth = true;
}

void choose_preprocessing(const Flags& flags, const TrainingData& data,
                          const std::optional<Run>& earlier, Run& run) {
  if (run.table) {
    if (flags.given("transform") || flags.given("val-transform"))
      throw UsageError("transforms are for images, and the data is a table");
    run.input = input_of(data.training, {});
    return;
  }
  const bool inherits = earlier && !flags.given("transform");
  run.training_transform = flags.given("transform") ? read_transforms(flags, "transform")
                           : inherits               ? earlier->training_transform
                                                    : choose_transforms(data.training, data.survey);
  if (!flags.given("val-transform")) {
    run.validation_transform =
        inherits ? earlier->validation_transform : without_augmentation(run.training_transform);
  }
  run.input = input_of(data.training, run.training_transform);
  run.check_fits(data.training, run.validation_transform,
                 flags.operand(0) + ", after the transforms for validation,");
  if (data.validation) {
    run.check_fits(*data.validation, run.validation_transform, data.validation_origin);
  }
}

}  // namespace stoker::cli
