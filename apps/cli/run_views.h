#pragma once

#include <stoker/train/learner.h>
#include <stoker/train/views/dashboard.h>
#include <stoker/train/views/metrics_log.h>

#include "run_folder.h"
#include "terminal.h"
#include "training_data.h"

namespace stoker::cli {

/// As eval and run.json give them.
nlohmann::ordered_json to_json(const Evaluation& evaluation);
nlohmann::ordered_json to_json(const History& history, const Run& run);

/// Keeps the terminal and the run's folder up to date with a fit. The folder stays as it was until
/// there is something to show.
class RunViews {
 public:
  struct Subject {
    const RunFolder& folder;
    const Run& run;
    const Config& config;
    const TrainingData& data;
    const FitProgress& progress;
    bool replaces_a_run;
  };

  /// Sets the callbacks in `fit`.
  RunViews(const Subject& subject, const DashboardOptions& shown, FitOptions& fit);
  RunViews(const RunViews&) = delete;
  RunViews& operator=(const RunViews&) = delete;

  /// With its confusion matrix and mistakes, if this process made it.
  std::optional<Evaluation> last_validation;

  /// The settings, the metrics and the report.
  void write();

 private:
  MetricsLog& log();

  Subject subject_;
  Dashboard dashboard_;
  std::optional<MetricsLog> log_;
};

}  // namespace stoker::cli
