#include <stoker/dataset/storage/location.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>
#include <stoker/tensor/precision.h>
#include <stoker/train/learner.h>
#include <stoker/train/models.h>

#include "commands.h"
#include "preprocessing.h"
#include "training_display.h"

#include <nlohmann/json.hpp>

namespace stoker::cli {
namespace {

using Json = nlohmann::ordered_json;

void add_train_flags(Flags& flags) {
  flags.group("Training");
  flags.add("model", "NAME", listed(model_names()) + " (default: cnn for images, else mlp)");
  add_target_flags(flags);
  flags.add("epochs", "N", "Passes over the data (default: 5, and up to 30 for a small table)");
  flags.add("steps", "N", "Batches to train on, in place of --epochs");
  flags.add("optimizer", "NAME", "adamw, or sgd with momentum 0.9", "adamw");
  flags.add("lr", "X", "The peak learning rate (default: 0.003 for adamw, 0.05 for sgd)");
  flags.add("weight-decay", "X",
            "Pulls weights towards 0 (default: 0.01 for adamw, 0.0005 for sgd)");
  flags.add("weights", "FILE",
            "Start from safetensors, or from a run with its model and transform");
  flags.add("val", "DATA", "Validate on this (default: DATA's val or test split, else 20% of it)");
  flags.add("val-transform", "LIST",
            "The transforms for validation (default: training's, without augmentation)");
  flags.add_switch("drop-last", "Leave out a short last batch");
  flags.add("out", "DIR", "The run folder (default: a new one under runs/)");
  flags.add_switch("overwrite", "Replace the run that is in --out");
  add_stream_flags(flags);
  add_data_flags(flags, true);
}

struct OptimizerChoice {
  std::string name;
  double rate;
  double decay;

  explicit OptimizerChoice(const Flags& flags)
      : name(flags.choice("optimizer", {"adamw", "sgd"})),
        rate(name == "sgd" ? 0.05 : 3e-3),
        decay(name == "sgd" ? 5e-4 : 0.01) {
    if (flags.given("lr")) rate = flags.number("lr");
    if (flags.given("weight-decay")) decay = flags.number("weight-decay");
  }

  std::unique_ptr<Optimizer> make(const Module& model) const {
    const auto narrow = static_cast<float>(decay);
    if (name == "sgd") {
      return std::make_unique<Sgd>(model.parameters(), SgdOptions{rate, 0.9F, narrow});
    }
    return std::make_unique<AdamW>(model.parameters(),
                                   AdamWOptions{.learning_rate = rate, .weight_decay = narrow});
  }
};

RunFolder claim_folder(const Flags& flags, const std::string& model) {
  if (flags.given("out")) return RunFolder::at(flags.text("out"), flags.given("overwrite"));
  auto path = std::filesystem::absolute(without_credentials(flags.operand(0))).lexically_normal();
  const std::string name = (path.has_filename() ? path : path.parent_path()).filename();
  return RunFolder::numbered(name.substr(0, name.find_first_of(".*{[", 1)) + '-' + model);
}

/// They share the cache and the device's memory by their numbers of samples.
std::pair<DataLoader<>, std::optional<DataLoader<>>> make_loaders(const TrainingData& data,
                                                                  LoaderOptions loading,
                                                                  const Run& run) {
  std::optional<DataLoader<>> validation;
  if (data.validation) {
    const auto take_share = [&](std::int64_t& bytes) {
      const auto samples = data.validation->size();
      const auto share = bytes / (data.training.size() + samples) * samples;
      bytes -= share;
      return share;
    };
    const auto cache = take_share(loading.cache_bytes);
    const auto resident =
        loading.resident_bytes ? std::optional(take_share(*loading.resident_bytes)) : std::nullopt;
    // Every rank validates on all of it.
    validation.emplace(*data.validation, LoaderOptions{.batch_size = loading.batch_size,
                                                       .rank = 0,
                                                       .world_size = 1,
                                                       .on_error = loading.on_error,
                                                       .max_bad_share = loading.max_bad_share,
                                                       .on_skip = loading.on_skip,
                                                       .workers = loading.workers,
                                                       .timeout = loading.timeout,
                                                       .transform = run.validation_transform,
                                                       .device = loading.device,
                                                       .cache_bytes = cache,
                                                       .resident_bytes = resident});
  }
  return {data.stream ? DataLoader(*data.stream, loading) : DataLoader(data.training, loading),
          std::move(validation)};
}

/// A small table has few steps in an epoch.
std::int64_t usual_epochs(const Run& run, const DataLoader<>& training) {
  constexpr std::int64_t enough_steps = 10'000;
  return run.table ? std::clamp<std::int64_t>(ceil_div(enough_steps, training.size()), 5, 30) : 5;
}

Json to_json(const std::vector<EpochMetrics>& history, const Run& run) {
  Json epochs = Json::array();
  for (const auto& epoch : history) {
    const auto& validation = epoch.validation;
    epochs.push_back(
        {{"train_loss", epoch.train_loss},
         {"val_loss", validation ? Json(validation->loss) : Json()},
         {run.classes.empty() ? "val_rmse" : "val_accuracy",
          validation ? Json(run.rmse(*validation).value_or(validation->accuracy.value_or(0)))
                     : Json()},
         {"samples", epoch.samples},
         {"seconds", epoch.seconds},
         {"samples_per_second", epoch.samples_per_second()},
         {"data_wait", epoch.data_wait}});
  }
  return epochs;
}

}  // namespace

void train(std::span<char*> arguments) {
  Flags flags("train", "Trains a model on DATA and saves it in a run folder.", {"DATA"});
  add_train_flags(flags);
  if (!flags.parse(arguments)) return;
  flags.refuse_both("epochs", "steps");
  FitOptions fit;
  if (flags.given("epochs")) fit.epochs = flags.integer("epochs", 1, 1'000'000'000);
  if (flags.given("steps")) fit.steps = flags.integer("steps", 1);
  const OptimizerChoice optimizer_choice(flags);
  Run run;
  run.model = flags.choice("model", model_names());
  run.validation_transform = read_transforms(flags, "val-transform");
  if (flags.given("views")) {
    throw UsageError("--views is for your own trainers; train takes one view");
  }
  DataSettings settings = read_data_flags(flags, true);

  // Weights fit the model and the preprocessing that they were trained with.
  std::optional<Run> earlier;
  if (std::filesystem::is_directory(flags.text("weights"))) {
    earlier = load_run(flags.text("weights"));
    inherit_decoding(*earlier, flags, settings);
    run.table = earlier->table;
    run.missing = earlier->missing;
  }
  const TrainingData data = open_training_data(flags, settings, run);
  choose_preprocessing(flags, data, earlier, run);
  LoaderOptions loading = settings.loader;
  loading.drop_last = flags.given("drop-last");
  loading.transform = run.training_transform;
  if (!flags.given("cache")) loading.cache_bytes = automatic_cache_bytes();
  if (data.survey.empty() || data.stream) loading.cache_bytes = 0;
  auto [training, validation] = make_loaders(data, loading, run);

  if (!flags.given("epochs")) fit.epochs = usual_epochs(run, training);
  if (run.model.empty()) run.model = earlier ? earlier->model : default_model(run.input.shape);
  Sequential model = run.make_model(loading.seed);
  if (flags.given("weights")) load_weights(model, flags.text("weights"));
  model.to(loading.device);
  const auto optimizer = optimizer_choice.make(model);
  const RunFolder folder = claim_folder(flags, run.model);

  const Report report(flags.given("json"));
  introduce(report, data, run, model, loading);
  if (!flags.given("device")) mention_gpu(report);
  EpochDisplay display(report, run,
                       data.stream ? 0
                       : fit.steps ? ceil_div(*fit.steps, training.size())
                                   : fit.epochs,
                       data.validation_name);
  fit.on_progress = std::bind_front(&EpochDisplay::progress, &display);
  fit.on_epoch = std::bind_front(&EpochDisplay::finished, &display);
  const UsePrecision precision(settings.precision);
  Learner learner(model, *optimizer, run.task());
  const Json epochs = to_json(
      validation ? learner.fit(training, *validation, fit) : learner.fit(training, fit), run);

  const Json training_settings{
      {"batch_size", loading.batch_size},    {"seed", loading.seed},
      {"shuffle", loading.shuffle},          {"drop_last", loading.drop_last},
      {"rank", loading.rank.value_or(0)},    {"world_size", loading.world_size.value_or(1)},
      {"on_error", flags.text("on-error")},  {"optimizer", optimizer_choice.name},
      {"lr", optimizer_choice.rate},         {"weight_decay", optimizer_choice.decay},
      {"device", to_string(loading.device)}, {"precision", flags.text("precision")}};
  folder.save(run, model, {{"training", training_settings}, {"epochs", epochs}});
  report.line("Saved the run in " + folder.path().string());
  report.finish({{"run", folder.path().string()},
                 {"model", run.model},
                 {"transform", to_string(loading.transform)},
                 {"val_transform", to_string(run.validation_transform)},
                 {"classes", run.classes},
                 {"skipped", training.statistics().skipped},
                 {"resident_bytes", training.statistics().resident_bytes},
                 {"epochs", epochs},
                 {"peak_memory_bytes", peak_memory_bytes()}});
}

}  // namespace stoker::cli
