#pragma once

#include <stoker/train/metrics.h>

#include <cstdio>
#include <memory>

namespace stoker {

struct DashboardOptions {
  std::int64_t epochs = 0;  // If their number is known.
  std::string validation_name = "val";
  std::FILE* lines = stdout;
};

/// A line for each epoch and, if standard error is a terminal, a live view there: progress, the
/// time left, the loss curves, the rate and the wait for data.
class Dashboard {
 public:
  /// It reads `history` each time that it draws.
  explicit Dashboard(const History& history, DashboardOptions options = {});
  ~Dashboard();

  void progress(const EpochMetrics& so_far, double share);
  void finished(const EpochMetrics& epoch) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The one metric that says the most: "accuracy 91.20%", "RMSE 561.2" or "perplexity 5.83".
std::string headline(const Evaluation& evaluation);

}  // namespace stoker
