#include "training_display.h"

#include <stoker/device/gpus.h>
#include <stoker/device/resources.h>

#include "table_run.h"

#include <fmt/core.h>

namespace stoker::cli {
namespace {

std::string numbering_of(const std::vector<std::string>& classes) {
  constexpr std::size_t most_shown = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(classes.size(), most_shown); ++i) {
    text += fmt::format("{}{} {}", i > 0 ? ", " : "", i, classes[i]);
  }
  return text + (classes.size() > most_shown ? ", and more in run.json" : "");
}

}  // namespace

void introduce(const Report& report, const TrainingData& data, const Run& run, const Module& model,
               const LoaderOptions& loading) {
  std::int64_t parameters = 0;
  for (const auto& parameter : model.parameters()) parameters += parameter.count();
  report.line(
      fmt::format("Data       {} to train on, {}; {}{}",
                  data.stream ? "a stream" : grouped(data.training.size()),
                  data.validation ? grouped(data.validation->size()) + ' ' + data.validation_name
                  : data.stream   ? "no --val"
                                  : "too few to validate on",
                  to_string(run.input),
                  run.classes.empty() ? "" : fmt::format(", {} classes", run.classes.size())));
  if (loading.world_size > 1) {
    report.line(
        fmt::format("Rank       {} of {}: it trains a model of its own, on its part of each batch",
                    loading.rank.value_or(0), loading.world_size.value_or(1)));
  }
  if (run.table) describe_encoding(report, *run.table);
  if (!run.classes.empty()) report.line("Classes    " + numbering_of(run.classes));
  const auto text = [](const Transforms& list) { return list.empty() ? "none" : to_string(list); };
  if (!run.table) report.line("Transform  " + text(run.training_transform));
  if (run.validation_transform != run.training_transform) {
    report.line("Validation " + text(run.validation_transform));
  }
  if (loading.cache_bytes > 0) {
    report.line("Cache      up to " + bytes_text(static_cast<double>(loading.cache_bytes)) +
                " of decoded images");
  }
  report.line(fmt::format(
      "Model      {}, {} parameters, on {}{}", run.model, grouped(parameters),
      to_string(loading.device),
      loading.device.is_cpu() ? fmt::format(" (threads: {})", thread_budget()) : std::string()));
}

std::string score_text(const Evaluation& evaluation, const Run& run) {
  const auto rmse = run.rmse(evaluation);
  return rmse ? fmt::format("RMSE {:.5g}", *rmse)
              : fmt::format("accuracy {:.2f}%", 100 * evaluation.accuracy.value_or(0));
}

void mention_gpu(const Report& report) {
  if (const auto gpus = gpu_models(); !gpus.empty()) {
    report.line("Hint       --device cuda would train on this machine's " + gpus.front());
  }
}

void EpochDisplay::progress(const EpochMetrics& so_far, double share) {
  bar_.show(label(so_far), share,
            fmt::format("loss {:.4f}  {} samples/s  {} left", so_far.train_loss,
                        grouped(so_far.samples_per_second()),
                        duration_text(so_far.seconds * (1 - share) / share)));
}

void EpochDisplay::finished(const EpochMetrics& epoch) {
  auto line = fmt::format("{}  loss {:.4f}", label(epoch), epoch.train_loss);
  if (epoch.validation) {
    line += fmt::format("  {} loss {:.4f}  {}", validation_name_, epoch.validation->loss,
                        score_text(*epoch.validation, run_));
  }
  bar_.clear();
  report_.line(fmt::format("{}  {} samples/s", line, grouped(epoch.samples_per_second())));
}

std::string EpochDisplay::label(const EpochMetrics& epoch) const {
  return fmt::format("Epoch {}{}", epoch.epoch + 1, epochs_ > 0 ? fmt::format("/{}", epochs_) : "");
}

}  // namespace stoker::cli
