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

#include <deque>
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
                                                                  const Run& run,
                                                                  const Sharing& sharing) {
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
    validation.emplace(*data.validation, LoaderOptions{.batch_size = loading.batch_size,
                                                       .rank = sharing.ranks.rank(),
                                                       .world_size = sharing.ranks.size(),
                                                       .batch_is_global = true,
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
  if (sharing.devices.size() > 1) loading.device = {};  // The learner deals its batches out.
  return {data.stream ? DataLoader(*data.stream, loading) : DataLoader(data.training, loading),
          std::move(validation)};
}

LoaderOptions loading_for(const Flags& flags, LoaderOptions loading, const TrainingData& data,
                          const Run& run, const Sharing& sharing) {
  sharing.divide(loading);
  const auto asked =
      std::max<std::int64_t>(flags.integer("batch-size", 1), loading.world_size.value_or(1));
  loading.batch_size = sharing.fitting_batch(asked) / std::ssize(sharing.devices);
  loading.drop_last = flags.given("drop-last");
  loading.transform = run.training_transform;
  if (!flags.given("cache")) loading.cache_bytes = automatic_cache_bytes();
  if (data.survey.empty() || data.stream) loading.cache_bytes = 0;
  return loading;
}

/// A model and an optimizer for each device.
struct Replicas {
  Replicas(const Flags& flags, const Run& run, const TrainingData& data, const Sharing& sharing,
           std::uint64_t seed) {
    for (const Device device : sharing.devices) {
      const auto make = [&] { return run.make_model(seed); };
      Sequential& model =
          models.emplace_back(run.model == "layers" ? for_flag("model", make) : make());
      if (flags.given("freeze")) for_flag("freeze", [&] { model.freeze_body(); });
      model.to(device);
      all.push_back({model, *optimizers.emplace_back(make_optimizer(flags, run, model)),
                     make_task(flags, run, data, device)});
    }
  }

  std::deque<Sequential> models;
  std::vector<std::unique_ptr<Optimizer>> optimizers;
  std::vector<Replica> all;
};

/// Fits, until the end or a signal. A failure names what is left of the run.
void fit_or_explain(Learner& learner, DataLoader<>& training,
                    std::optional<DataLoader<>>& validation, FitOptions fit, const Report& report) {
  const DeferredInterrupt interrupt;
  fit.should_stop = DeferredInterrupt::has_come;
  std::int64_t resumed_at = 0;
  fit.on_start = [&] {
    resumed_at = learner.progress().steps;
    if (const auto& carrier = learner.progress().summed_by; !carrier.empty())
      report.line("Gradients  are summed by " + carrier);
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
    if (!fit.ranks.is_first() || (!has_saved && resumed_at == 0)) throw;
    fail("{}. The last good checkpoint is {}", error.what(),
         Checkpoint::list(fit.checkpoints.folder).at(0));
  }
  if (!learner.progress().was_stopped) return;
  if (fit.ranks.is_first())
    print_line(stderr, std::format("Saved step {} in {}; --resume goes on from there",
                                   grouped(learner.progress().steps),
                                   fit.checkpoints.folder.parent_path().string()));
  fit.ranks.wait_for_all();
  throw Interrupted();
}

}  // namespace

void train(std::span<char*> arguments) {
  Flags flags("train", "Trains a model on DATA and saves it in a run folder.", {"[DATA]"});
  add_train_flags(flags);
  if (!flags.parse(arguments)) return;
  if (flags.given("config")) Config::read(flags.text("config"), flags).fill_in(flags);
  const Ranks ranks = Sharing::join(flags);
  const Report report(flags.given("json"), !ranks.is_first());
  Resumption resumption =
      flags.given("resume") ? prepare_resumption(flags, report, ranks) : Resumption();
  check_train_flags(flags);
  const Sharing sharing(flags, ranks);
  DataSettings settings = read_data_flags(flags, true, sharing.devices[0]);
  if (!ranks.is_first()) settings.open.notify = [](const std::string&) {};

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
  const LoaderOptions loading = loading_for(flags, settings.loader, data, run, sharing);
  auto [training, validation] = make_loaders(data, loading, run, sharing);

  Replicas replicas(flags, run, data, sharing, loading.seed);
  Sequential& model = replicas.models[0];
  if (start && !resumption.run) start_from(*start, run, model, report);
  start.reset();
  FitOptions fit = make_fit_options(flags, run, data);
  fit.ranks = ranks;
  const UsePrecision precision(settings.precision);
  Learner learner(replicas.all);
  const auto validate_again_if = [&](bool is_wanted) {
    return validation && ranks.any(is_wanted)
               ? std::optional(evaluate(model, *validation, replicas.all[0].task, {}, ranks))
               : std::nullopt;
  };
  if (!ranks.is_first()) {  // It has no folder, and shows nothing.
    fit_or_explain(learner, training, validation, fit, report);
    validate_again_if(false);
    return;
  }

  const RunFolder folder =
      resumption.folder ? std::move(*resumption.folder) : claim_folder(flags, run.model);
  const Config config = Config::of(flags);
  fit.checkpoints.folder = folder.checkpoints();
  fit.checkpoints.earlier =
      resumption.run ? CheckpointOptions::Earlier::Resume : CheckpointOptions::Earlier::Replace;
  fit.checkpoints.description = Saved::description(run, config);
  introduce(report, flags, data, run, model, loading, sharing);
  const FitProgress& progress = learner.progress();
  RunViews views(
      {folder, run, config, data, progress, flags.given("overwrite")},
      {data.stream ? 0
       : fit.steps ? ceil_div(*fit.steps, ceil_div(training.size(),
                                                   fit.accumulate * std::ssize(sharing.devices)))
                   : fit.epochs,
       data.validation_name, flags.given("json") ? stderr : stdout},
      fit);
  fit_or_explain(learner, training, validation, fit, report);

  if (fit.patience > 0) {
    report.line(std::format("{}he weights are those of epoch {}, which had the best {}",
                            progress.ran_out_of_patience ? "Stopped early; t" : "T",
                            progress.best_epoch.value_or(0) + 1, fit.monitor));
  }
  if (const auto again = validate_again_if(fit.patience > 0 || !views.last_validation))
    views.last_validation = again;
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
