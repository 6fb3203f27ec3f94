#include <stoker/dataset/storage/location.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>
#include <stoker/tensor/precision.h>

#include "commands.h"
#include "interrupt.h"
#include "model_choice.h"
#include "preprocessing.h"
#include "recipe.h"
#include "resuming.h"
#include "run_views.h"
#include "training_display.h"

#include <nlohmann/json.hpp>

#include <format>

namespace stoker::cli {
namespace {

void add_train_flags(Flags& flags) {
  flags.group("The run");
  flags.add("out", "DIR", "The run folder (default: a new one under runs/)");
  flags.add_switch("resume", "Go on with the run in --out, or else with the latest under runs/");
  flags.add_switch("overwrite", "Replace the run that is in --out");
  flags.add("config", "FILE.toml",
            "Take DATA and the flags that are not given from this, such as a run's config.toml");
  flags.add("checkpoint-epochs", "N",
            "Between checkpoints (default: 1, unless saving would take over a tenth of the time)");
  flags.add("checkpoint-minutes", "X", "Between checkpoints within an epoch", "5");
  flags.add("keep", "N", "The last checkpoints to keep, beside the best", "2");
  add_model_flags(flags);
  flags.group("What is learnt");
  add_target_flags(flags);
  flags.add("val", "DATA",
            "Validate on this (default: DATA's val or test split, else a part of it)");
  flags.add("val-transform", "LIST",
            "The transforms for validation (default: training's, without augmentation)");
  add_stream_flags(flags);
  add_recipe_flags(flags);
  add_data_flags(flags, true);
}

/// Those that can be judged before any data is read.
void check_train_flags(const Flags& flags) {
  if (flags.operand(0).empty()) throw UsageError("DATA is missing; see 'stoker train --help'");
  flags.refuse_both("epochs", "steps");
  for (const char* name : {"epochs", "steps"}) {
    if (flags.given(name)) flags.integer(name, 1);
  }
  if (flags.given("lr")) flags.number("lr");
  if (flags.given("views"))
    throw UsageError("--views is for your own trainers; train takes one view");
}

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

LoaderOptions loading_for(const Flags& flags, LoaderOptions loading, const TrainingData& data,
                          const Run& run) {
  loading.batch_size =
      std::max<std::int64_t>(flags.integer("batch-size", 1), loading.world_size.value_or(1));
  loading.drop_last = flags.given("drop-last");
  loading.transform = run.training_transform;
  if (!flags.given("cache")) loading.cache_bytes = automatic_cache_bytes();
  if (data.survey.empty() || data.stream) loading.cache_bytes = 0;
  return loading;
}

/// Fits, until the end or a signal. A failure names what is left of the run.
void fit_or_explain(Learner& learner, DataLoader<>& training,
                    std::optional<DataLoader<>>& validation, FitOptions fit, const Report& report) {
  const DeferredInterrupt interrupt;
  fit.should_stop = DeferredInterrupt::has_come;
  std::int64_t resumed_at = 0;
  fit.on_start = [&] {
    resumed_at = learner.progress().steps;
    if (resumed_at > 0) report.line("Resumed    after step " + grouped(resumed_at));
  };
  bool has_saved = false;
  fit.on_checkpoint = [&, shown = fit.on_checkpoint](const auto& file) {
    has_saved = true;
    shown(file);
  };
  try {
    validation ? learner.fit(training, *validation, fit) : learner.fit(training, fit);
  } catch (const Error& error) {
    if (!has_saved && resumed_at == 0) throw;
    fail("{}. The last good checkpoint is {}", error.what(),
         Checkpoint::list(fit.checkpoints.folder).at(0));
  }
  if (!learner.progress().was_stopped) return;
  print_line(stderr, std::format("Saved step {} in {}; --resume goes on from there",
                                 grouped(learner.progress().steps),
                                 fit.checkpoints.folder.parent_path().string()));
  throw Interrupted();
}

}  // namespace

void train(std::span<char*> arguments) {
  Flags flags("train", "Trains a model on DATA and saves it in a run folder.", {"[DATA]"});
  add_train_flags(flags);
  if (!flags.parse(arguments)) return;
  if (flags.given("config")) Config::read(flags.text("config"), flags).fill_in(flags);
  const Report report(flags.given("json"));
  Resumption resumption = flags.given("resume") ? prepare_resumption(flags, report) : Resumption();
  check_train_flags(flags);
  DataSettings settings = read_data_flags(flags, true);

  // Weights fit the model and the preprocessing that they were trained with.
  std::optional<Saved> start = resumption.run ? Saved{.run = resumption.run} : read_weights(flags);
  const std::optional<Run> earlier = start ? start->run : std::nullopt;
  Run run{.validation_transform = read_transforms(flags, "val-transform")};
  name_model(flags, start, run);
  if (earlier) inherit(*earlier, flags, settings, run);
  const TrainingData data = open_training_data(flags, settings, run);
  choose_preprocessing(flags, data, earlier, run);
  size_model(flags, run);
  choose_recipe(flags, run, data);
  const LoaderOptions loading = loading_for(flags, settings.loader, data, run);
  auto [training, validation] = make_loaders(data, loading, run);

  Sequential model = run.model == "layers"
                         ? for_flag("model", [&] { return run.make_model(loading.seed); })
                         : run.make_model(loading.seed);
  if (start && !resumption.run) start_from(*start, run, model, report);
  start.reset();
  if (flags.given("freeze")) for_flag("freeze", [&] { model.freeze_body(); });
  model.to(loading.device);
  const auto optimizer = make_optimizer(flags, run, model);
  const Task task = make_task(flags, run, data, loading.device);
  FitOptions fit = make_fit_options(flags, run, data);

  const RunFolder folder =
      resumption.folder ? std::move(*resumption.folder) : claim_folder(flags, run.model);
  const Config config = Config::of(flags);
  fit.checkpoints.folder = folder.checkpoints();
  fit.checkpoints.earlier =
      resumption.run ? CheckpointOptions::Earlier::Resume : CheckpointOptions::Earlier::Replace;
  fit.checkpoints.description = Saved::description(run, config);
  introduce(report, flags, data, run, model, loading);
  const UsePrecision precision(settings.precision);
  Learner learner(model, *optimizer, task);
  const FitProgress& progress = learner.progress();
  RunViews views({folder, run, config, data, progress, flags.given("overwrite")},
                 {data.stream ? 0
                  : fit.steps ? ceil_div(*fit.steps, ceil_div(training.size(), fit.accumulate))
                              : fit.epochs,
                  data.validation_name, flags.given("json") ? stderr : stdout},
                 fit);
  fit_or_explain(learner, training, validation, fit, report);

  if (fit.patience > 0) {
    report.line(std::format("{}he weights are those of epoch {}, which had the best {}",
                            progress.ran_out_of_patience ? "Stopped early; t" : "T",
                            progress.best_epoch.value_or(0) + 1, fit.monitor));
  }
  if (validation && (fit.patience > 0 || !views.last_validation))
    views.last_validation = evaluate(model, *validation, task);
  views.write();
  const nlohmann::ordered_json history{
      {"epochs", to_json(progress.history, run)},
      {"best_epoch", progress.best_epoch ? nlohmann::ordered_json(*progress.best_epoch + 1)
                                         : nlohmann::ordered_json()}};
  folder.save(run, model, history);
  report.line(std::format("Saved the run in {}; its report.html shows how it went",
                          folder.path().string()));
  nlohmann::ordered_json result{{"run", folder.path().string()},
                                {"model", run.model},
                                {"transform", to_string(loading.transform)},
                                {"val_transform", to_string(run.validation_transform)},
                                {"classes", run.classes},
                                {"skipped", training.statistics().skipped},
                                {"resident_bytes", training.statistics().resident_bytes},
                                {"peak_memory_bytes", peak_memory_bytes()}};
  result.update(history);
  report.finish(result);
}

}  // namespace stoker::cli
