#include "training_data.h"

#include <stoker/dataset/holdout.h>
#include <stoker/device/internal/fail.h>

#include "digest.h"

namespace stoker::cli {
namespace {

constexpr double held_out_share = 0.2;

Dataset open_validation(const std::string& data, OpenOptions options, const Run& run) {
  options.split = validation_split(data, options);
  Dataset dataset = open(data, options);
  run.check_fits(dataset, options.split.empty() ? data : data + " (" + options.split + ")");
  return dataset;
}

}  // namespace

TrainingData open_training_data(const std::string& data, const std::string& val,
                                const DataSettings& settings, Run& run) {
  const Dataset all = open(data, settings.open);
  run.input = all.field("image");
  run.classes = all.classes();
  run.check_fits(all, data);
  if (run.classes.size() < 2) fail("{} has only one class, so there is nothing to learn", data);
  if (!val.empty()) return {all, open_validation(val, settings.open, run), "val"};

  // Training on the validation split itself leaves it nothing to say.
  const auto& own = settings.open.split;
  const auto split = validation_split(data, settings.open);
  if (!split.empty() && (own.empty() || own.starts_with("train"))) {
    return {all, open_validation(data, settings.open, run), split};
  }
  auto holdout = stratified_holdout(all, held_out_share, settings.loader.seed);
  if (holdout.held_out.empty()) return {all, std::nullopt, ""};
  run.held_out = holdout.held_out;
  run.data_fingerprint = fingerprint(all);
  return {all.select(std::move(holdout.kept)), all.select(std::move(holdout.held_out)), "held-out"};
}

}  // namespace stoker::cli
