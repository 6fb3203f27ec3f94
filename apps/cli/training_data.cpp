#include "training_data.h"

#include <stoker/dataset/split.h>
#include <stoker/dataset/survey.h>
#include <stoker/device/internal/fail.h>

#include "digest.h"

namespace stoker::cli {
namespace {

constexpr double held_out_share = 0.2;

}  // namespace

TrainingData open_training_data(const std::string& data, const std::string& val,
                                const DataSettings& settings, Run& run) {
  Dataset all = open(data, settings.open);
  require_labels(all, data);
  run.classes = all.classes();
  if (run.classes.size() < 2) {
    fail("{} has only one class, so there is nothing to learn{}", data,
         all.format() == "classes"
             ? fmt::format("; if the classes are inside '{}', give that folder", run.classes[0])
             : "");
  }
  const auto survey = survey_images(all);
  run.images = settings.open.images;
  if (!settings.has_depth && std::ranges::count(survey, 16, &ImageInfo::depth) > 0) {
    run.images.depth = 16;
  }
  all = all.with_images(run.images);

  // Training on the validation split itself leaves it nothing to say.
  const auto& own = settings.open.split;
  const std::string other = val.empty() ? data : val;
  OpenOptions options = run.opening(settings.open);
  options.split = validation_split(other, options);
  if (!val.empty() || (!options.split.empty() && (own.empty() || own.starts_with("train")))) {
    const Dataset validation = open(other, options);
    // A competition's test split has no labels.
    if (!val.empty() || validation.has_field("label")) {
      return {all, validation, val.empty() ? options.split : "val",
              options.split.empty() ? other : other + " (" + options.split + ")", survey};
    }
  }
  const auto parts = stratified_indices(read_labels(all), {1 - held_out_share, held_out_share},
                                        settings.loader.seed);
  if (parts[1].empty()) return {all, std::nullopt, "", "", survey};
  run.held_out = parts[1];
  run.data_fingerprint = content_fingerprint(all);
  return {select(all, parts[0]), select(all, parts[1]), "held-out", data, survey};
}

}  // namespace stoker::cli
