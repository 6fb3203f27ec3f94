#include "preprocessing.h"

#include <stoker/dataset/survey.h>

namespace stoker::cli {
namespace {

bool is_for_imagenet(const std::string& model) {
  return model == "resnet18" || model == "resnet50";
}

/// Brings images to the size that the model likes, and augments them. `survey` has the headers of
/// image files.
Transforms choose_geometry(const Flags& flags, const TrainingData& data, const std::string& model) {
  const bool is_large = is_for_imagenet(model);
  constexpr int small_side = 64;  // Beyond that, the other models get too costly.
  constexpr int imagenet_side = 224;
  if (is_large && flags.given("weights"))
    return {RandomResizedCrop{imagenet_side, {0.5F, 1}}, Flip{}};
  const Shape& stored = data.training.field("image").shape;
  Size usual(static_cast<int>(stored[1]), static_cast<int>(stored[2]));
  Transforms transforms;
  if (!data.survey.empty()) {
    const auto [height, width] = spread_of_sizes(data.survey);
    usual = {height.median, width.median};
    if (std::max(usual.height, usual.width) > small_side)
      return {RandomResizedCrop{is_large ? imagenet_side : small_side, {0.5F, 1}}, Flip{}};
    transforms.emplace_back(
        Resize{usual});  // It is for odd ones out, and costs the others nothing.
  }
  const bool is_resnet =
      (model.empty() ? default_model({stored[0], usual.height, usual.width}) : model)
          .starts_with("resnet");
  // Grey arrays are often digits or letters, which must not be mirrored.
  if (data.survey.empty() && (!is_resnet || stored[0] < 3)) return {};
  transforms.insert(
      transforms.end(),
      {PaddedCrop{usual, std::min(usual.height, usual.width) / (is_resnet ? 8 : 16)}, Flip{}});
  return transforms;
}

/// Published weights expect ImageNet's statistics; other models get the data's own.
Transforms choose_transforms(const Flags& flags, const TrainingData& data,
                             const std::string& model) {
  Transforms transforms = choose_geometry(flags, data, model);
  const bool is_published = flags.given("weights") && is_for_imagenet(model) &&
                            data.training.field("image").dtype == DType::UInt8;
  transforms.emplace_back(is_published
                              ? Normalize{}
                              : measure_normalize(data.training, without_augmentation(transforms)));
  return transforms;
}

}  // namespace

void inherit(const Run& earlier, const Flags& flags, DataSettings& settings, Run& run) {
  run.table = earlier.table;
  run.missing = earlier.missing;
  run.vocabulary = earlier.vocabulary;
  if (earlier.vocabulary && !flags.given("context"))
    settings.open.tokens.context = earlier.input.shape[0];
  ImageOptions& images = settings.open.images;
  if (!flags.given("channels")) images.channels = earlier.images.channels;
  if (!flags.given("depth")) images.depth = earlier.images.depth;
  if (!flags.given("planes")) images.planes = earlier.images.planes;
  settings.has_depth = true;
}

void choose_preprocessing(Flags& flags, const TrainingData& data, const std::optional<Run>& earlier,
                          Run& run) {
  if (run.table || run.vocabulary) {
    if (flags.given("transform") || flags.given("val-transform"))
      throw UsageError(std::string("transforms are for images, and the data is ") +
                       (run.table ? "a table" : "tokens"));
    run.input = input_of(data.training, {});
    return;
  }
  const bool inherits = earlier && !flags.given("transform");
  run.training_transform = flags.given("transform") ? read_transforms(flags, "transform")
                           : inherits               ? earlier->training_transform
                                                    : choose_transforms(flags, data, run.model);
  if (!flags.given("val-transform")) {
    run.validation_transform =
        inherits ? earlier->validation_transform : without_augmentation(run.training_transform);
  }
  const auto spelled = [](const Transforms& list) {
    return list.empty() ? "none" : to_string(list);
  };
  flags.adopt("transform", spelled(run.training_transform));
  flags.adopt("val-transform", spelled(run.validation_transform));
  run.input = input_of(data.training, run.training_transform);
  run.check_fits(data.training, run.validation_transform,
                 flags.operand(0) + ", after the transforms for validation,");
  if (data.validation) {
    run.check_fits(*data.validation, run.validation_transform, data.validation_origin);
  }
}

}  // namespace stoker::cli
