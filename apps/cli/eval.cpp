#include <stoker/device/internal/fail.h>
#include <stoker/tensor/precision.h>
#include <stoker/train/learner.h>

#include "commands.h"
#include "digest.h"
#include "model_data.h"
#include "trained_model.h"
#include "training_display.h"

#include <nlohmann/json.hpp>

namespace stoker::cli {
namespace {

/// The samples to measure on, and what to call them.
std::pair<Dataset, std::string> open_part(const std::string& data, OpenOptions options,
                                          const Run& run) {
  const bool chosen = !options.split.empty();
  if (!chosen) options.split = validation_split(data, options);
  // As in training, a test split with no labels is passed over.
  if (!chosen && !options.split.empty() && !run.held_out.empty() && !has_target(data, options, run))
    options.split.clear();
  Dataset dataset = open_for_run(data, options, run, true);
  if (!chosen && !run.held_out.empty() && content_fingerprint(dataset) == run.data_fingerprint) {
    return {select(dataset, run.held_out), "held-out"};
  }
  return {dataset, options.split.empty() ? "all" : options.split};
}

}  // namespace

void eval(std::span<char*> arguments) {
  Flags flags("eval",
              "Measures the model in the folder RUN on DATA: by default on its val or test split,\n"
              "or on the samples that the run held out of it, with the run's own preprocessing.",
              {"RUN", "DATA"});
  add_data_flags(flags, false);
  if (!flags.parse(arguments)) return;
  auto [settings, run, model] = read_trained_model(flags);
  const auto [dataset, part] = open_part(flags.operand(1), settings.open, run);
  run.check_fits(dataset, settings.loader.transform, flags.operand(1));
  const UsePrecision precision(settings.precision);
  DataLoader loader(dataset, settings.loader);
  const Evaluation result = evaluate(model, loader, run.task());

  const Report report(flags.given("json"));
  report.line(fmt::format("{} samples ({})  loss {:.4f}  {}", grouped(result.samples), part,
                          result.loss, score_text(result, run)));
  report.finish({{"samples", result.samples},
                 {"skipped", loader.statistics().skipped},
                 {"split", part},
                 {"loss", result.loss},
                 {run.classes.empty() ? "rmse" : "accuracy",
                  run.rmse(result).value_or(result.accuracy.value_or(0))}});
}

}  // namespace stoker::cli
