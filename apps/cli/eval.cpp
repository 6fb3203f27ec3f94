#include <stoker/device/internal/fail.h>
#include <stoker/tensor/precision.h>
#include <stoker/train/evaluate.h>

#include "commands.h"
#include "digest.h"
#include "model_data.h"
#include "run_views.h"
#include "trained_model.h"

#include <nlohmann/json.hpp>

#include <format>

namespace stoker::cli {
namespace {

/// The samples to measure on, and what to call them.
std::pair<Dataset, std::string> open_part(const std::string& data, OpenOptions options,
                                          const Run& run) {
  const bool chosen = !options.split.empty();
  if (!chosen)
    options.split = validation_split(data, run.vocabulary ? run.opening(options) : options);
  // As in training, a test split with no labels is passed over.
  if (!chosen && !options.split.empty() && !run.held_out.empty() && !has_target(data, options, run))
    options.split.clear();
  Dataset dataset = open_for_run(data, options, run, true);
  if (!chosen && !run.held_out.empty() && content_fingerprint(dataset) == run.data_fingerprint) {
    return {select(dataset, run.held_out), "held-out"};
  }
  return {dataset, options.split.empty() ? "all" : options.split};
}

void show_confusion(const Report& report, const Evaluation& result,
                    const std::vector<std::string>& classes) {
  if (result.confusion.empty() || classes.size() > 20) return;
  const auto width = std::max<std::size_t>(std::to_string(result.samples).size(), 2) + 1;
  std::string header = "  ";
  for (std::size_t k = 0; k < classes.size(); ++k) header += std::format("{:>{}}", k, width);
  report.line("Predictions, with a row for each true class:");
  report.line(header);
  for (std::size_t i = 0; i < classes.size(); ++i) {
    std::string line = "  ";
    for (const auto count : result.confusion.at(i)) line += std::format("{:>{}}", count, width);
    report.line(std::format("{}  {} {}", line, i, classes[i]));
  }
}

}  // namespace

void eval(std::span<char*> arguments) {
  Flags flags("eval",
              "Measures the model in the folder RUN on DATA: by default on its val or test split,\n"
              "or on the samples that the run held out of it, with the run's own preprocessing.",
              {"RUN", "DATA"});
  flags.add("top-k", "N", "For top_k_accuracy", "5");
  add_data_flags(flags, false);
  if (!flags.parse(arguments)) return;
  auto [settings, run, model] = read_trained_model(flags);
  const auto [dataset, part] = open_part(flags.operand(1), settings.open, run);
  run.check_fits(dataset, settings.loader.transform, flags.operand(1));
  const UsePrecision precision(settings.precision);
  DataLoader loader(dataset, settings.loader);
  Task task = run.task();
  task.top_k = flags.integer("top-k", 1);
  const Evaluation result = evaluate(model, loader, task);

  const Report report(flags.given("json"));
  report.line(std::format("{} samples ({})  loss {:.4f}  {}", grouped(result.samples), part,
                          result.loss, headline(result)));
  for (const Metric& metric : result.metrics())
    report.line(std::format("  {:<16}{:.5g}", metric.name, metric.value));
  show_confusion(report, result, run.classes);
  nlohmann::ordered_json json{{"samples", result.samples},
                              {"skipped", loader.statistics().skipped},
                              {"split", part},
                              {"classes", run.classes}};
  json.update(to_json(result));
  report.finish(json);
}

}  // namespace stoker::cli
