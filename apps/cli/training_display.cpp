#include "training_display.h"

#include <stoker/device/gpus.h>

#include "table_run.h"

#include <format>

namespace stoker::cli {
namespace {

std::string numbering_of(const std::vector<std::string>& classes) {
  constexpr std::size_t most_shown = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(classes.size(), most_shown); ++i) {
    text += std::format("{}{} {}", i > 0 ? ", " : "", i, classes[i]);
  }
  return text + (classes.size() > most_shown ? ", and more in run.json" : "");
}

}  // namespace

void introduce(const Report& report, const Flags& flags, const TrainingData& data, const Run& run,
               const Module& model, const LoaderOptions& loading, const Sharing& sharing) {
  std::int64_t parameters = 0;
  for (const auto& parameter : model.parameters()) parameters += parameter.count();
  report.line(
      std::format("Data       {} to train on, {}; {}{}",
                  data.stream ? "a stream" : grouped(data.training.size()),
                  data.validation ? grouped(data.validation->size()) + ' ' + data.validation_name
                  : data.stream   ? "no --val"
                                  : "too few to validate on",
                  to_string(run.input),
                  run.classes.empty() ? "" : std::format(", {} classes", run.classes.size())));
  if (loading.world_size > sharing.ranks.size()) {
    report.line(
        std::format("Rank       {} of {}: it trains a model of its own, on its part of each batch",
                    loading.rank.value_or(0), loading.world_size.value_or(1)));
  }
  if (run.table) describe_encoding(report, *run.table);
  if (!run.classes.empty()) report.line("Classes    " + numbering_of(run.classes));
  const auto text = [](const Transforms& list) { return list.empty() ? "none" : to_string(list); };
  if (run.vocabulary)
    report.line(std::format("Tokens     {}", run.vocabulary->is_text
                                                 ? "the 256 bytes of UTF-8"
                                                 : grouped(run.vocabulary->size) + " kinds"));
  if (!run.table && !run.vocabulary) report.line("Transform  " + text(run.training_transform));
  if (run.validation_transform != run.training_transform) {
    report.line("Validation " + text(run.validation_transform));
  }
  if (loading.cache_bytes > 0) {
    report.line("Cache      up to " + bytes_text(static_cast<double>(loading.cache_bytes)) +
                " of decoded images");
  }
  report.line(std::format("Model      {}, {} parameters{}, on {}", run.model, grouped(parameters),
                          flags.given("freeze") ? " that are not frozen" : "", sharing.describe()));
  const auto batch = loading.batch_size * std::ssize(sharing.devices);
  if (batch != flags.integer("batch-size", 1))
    report.line(std::format("Batch      {} cannot be shared out, so it is {}",
                            flags.text("batch-size"), batch));
  const char* length = flags.given("steps") ? "steps" : "epochs";
  report.line(std::format("Recipe     {} {}, batches of {}, {} at {} with a {} schedule",
                          flags.text(length), length, batch, flags.text("optimizer"),
                          flags.text("lr"), flags.text("schedule")));
  if (!data.survey.empty() && !flags.given("weights") && run.model == "resnet9")
    report.line(
        "Hint       for photographs, --weights hf:timm/resnet18.a1_in1k learns more from fewer");
  if (const auto gpus = flags.given("device") ? std::vector<std::string>() : gpu_models();
      !gpus.empty())
    report.line("Hint       --device cuda would train on this machine's " + gpus.front());
}

}  // namespace stoker::cli
