#include <stoker/device/internal/fail.h>
#include <stoker/tensor/precision.h>
#include <stoker/train/learner.h>

#include "commands.h"
#include "data_flags.h"
#include "digest.h"
#include "run_folder.h"
#include "terminal.h"

#include <nlohmann/json.hpp>

namespace stoker::cli {
namespace {

/// The samples to measure on, and what to call them.
std::pair<Dataset, std::string> open_part(const std::string& data, OpenOptions options,
                                          const Run& run) {
  const bool chosen = !options.split.empty();
  if (!chosen) options.split = validation_split(data, options);
  Dataset dataset = open(data, options);
  if (!chosen && !options.split.empty() && !run.held_out.empty() && !dataset.has_field("label")) {
    options.split.clear();  // As in training, a test split with no labels is passed over.
    dataset = open(data, options);
  }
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
  for (const char* name : {"classes", "channels", "depth", "views"}) {
    if (flags.given(name)) throw UsageError(fmt::format("--{} is decided by the run", name));
  }
  DataSettings settings = read_data_flags(flags, false);

  Run run = load_run(flags.operand(0));
  if (flags.given("planes")) run.images.planes = settings.open.images.planes;
  Sequential model = run.make_model();
  load_weights(model, flags.operand(0));
  model.to(settings.loader.device);

  const auto [dataset, part] = open_part(flags.operand(1), run.opening(settings.open), run);
  if (!flags.given("transform")) settings.loader.transform = run.validation_transform;
  run.check_fits(dataset, settings.loader.transform, flags.operand(1));
  settings.loader.mode = settings.loader.mode.value_or(Mode::Eval);  // Even if it is shuffled.
  if (!flags.given("resident")) settings.loader.resident_bytes = 0;  // There is no second pass.
  const UsePrecision precision(settings.precision);
  DataLoader loader(dataset, settings.loader);
  const Evaluation result = evaluate(model, loader);
  const double accuracy = result.accuracy.value_or(0);

  const Report report(flags.given("json"));
  report.line(fmt::format("{} samples ({})  loss {:.4f}  accuracy {:.2f}%", grouped(result.samples),
                          part, result.loss, 100 * accuracy));
  report.finish({{"samples", result.samples},
                 {"skipped", loader.statistics().skipped},
                 {"split", part},
                 {"loss", result.loss},
                 {"accuracy", accuracy}});
}

}  // namespace stoker::cli
