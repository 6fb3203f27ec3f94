#include "run_views.h"

#include <stoker/dataset/storage/location.h>
#include <stoker/device/internal/fail.h>
#include <stoker/train/views/html_report.h>

#include "grid.h"

#include <nlohmann/json.hpp>

#include <format>

namespace stoker::cli {
namespace {

HtmlReport::Sample describe_sample(const Dataset& validation, const Run& run, std::int64_t index) {
  HtmlReport::Sample sample{without_credentials(validation.name(index))};
  if (sample.name.empty())
    sample.name = std::format("row {}", run.held_out.empty() ? index : run.held_out.at(index));
  if (run.table || run.input.shape.rank() != 3) return sample;
  Transforms transforms = run.validation_transform;
  transforms.emplace(std::ranges::find_if(transforms,
                                          [](const Transform& step) {
                                            return std::holds_alternative<Normalize>(step);
                                          }),
                     MaxSide{128});
  try {
    sample.picture =
        draw_grid({{"image", get_transformed(validation, index, transforms)["image"].unsqueeze(0)}},
                  transforms);
  } catch (const Error& error) {
    sample.name =
        without_credentials(error.what());  // A file that has gone is no reason to lose a run.
  }
  return sample;
}

}  // namespace

nlohmann::ordered_json to_json(const Evaluation& evaluation) {
  nlohmann::ordered_json json;
  for (const Metric& metric : evaluation.metrics()) json[std::string(metric.name)] = metric.value;
  if (!evaluation.confusion.empty()) json["confusion"] = evaluation.confusion;
  return json;
}

nlohmann::ordered_json to_json(const History& history, const Run& run) {
  auto epochs = nlohmann::ordered_json::array();
  for (const auto& epoch : history) {
    auto& json = epochs.emplace_back();
    json = {{"steps", epoch.steps},
            {"samples", epoch.samples},
            {"val_loss", nullptr},
            {run.table && run.classes.empty() ? "val_rmse" : "val_accuracy", nullptr}};
    for (const auto& [name, value] : epoch.figures()) json[name] = value;
  }
  return epochs;
}

RunViews::RunViews(const Subject& subject, const DashboardOptions& shown, FitOptions& fit)
    : subject_(subject), dashboard_(subject.progress.history, shown) {
  fit.on_progress = [this](const EpochMetrics& so_far, double share) {
    dashboard_.progress(so_far, share);
    if (log_ || (!subject_.replaces_a_run && so_far.seconds > 5))
      log().update(subject_.progress.history, so_far);
  };
  fit.on_epoch = [this](const EpochMetrics& epoch) {
    dashboard_.finished(epoch);
    last_validation = epoch.validation;
    if (log_) log_->update(subject_.progress.history);
  };
  fit.on_checkpoint = [this](const auto& /*file*/) { write(); };
}

MetricsLog& RunViews::log() {
  if (log_) return *log_;
  if (subject_.replaces_a_run) subject_.folder.remove_earlier_run();
  subject_.folder.save_settings(subject_.run, subject_.config);
  return log_.emplace(subject_.folder.path());
}

void RunViews::write() {
  log().update(subject_.progress.history);
  const auto& settings = subject_.config.values;
  HtmlReport report{std::format("{} on {}", subject_.run.model, file_name_of(settings.at("data"))),
                    {settings.begin(), settings.end()},
                    subject_.run.classes};
  if (const auto& validation = subject_.data.validation) {
    report.facts.emplace_back(
        "measured on",
        std::format("{} {} samples", grouped(validation->size()), subject_.data.validation_name));
    report.describe = std::bind_front(describe_sample, *validation, std::cref(subject_.run));
  }
  report.save(subject_.folder.path() / "report.html", subject_.progress.history, last_validation);
}

}  // namespace stoker::cli
