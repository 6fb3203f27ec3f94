#pragma once

#include <stoker/train/metrics.h>

#include <filesystem>
#include <fstream>

namespace stoker {

/// Keeps metrics.csv, with a row for each epoch, and a file of TensorBoard's events in a folder.
class MetricsLog {
 public:
  /// Replaces those that are there.
  explicit MetricsLog(std::filesystem::path folder);

  /// Appends whatever is new, so a resumed fit can give its whole history.
  void update(const History& history, const EpochMetrics& so_far = {});

 private:
  void add_curve(const EpochMetrics& epoch);
  void add_event(std::int64_t step, double seconds,
                 const std::vector<std::pair<std::string, double>>& values);

  std::filesystem::path folder_;
  std::ofstream table_, events_;
  std::vector<std::string> columns_;
  std::size_t epochs_ = 0;
  std::int64_t last_point_ = 0;
  double clock_;  // Since 1970, at the start of the next epoch.
};

}  // namespace stoker
