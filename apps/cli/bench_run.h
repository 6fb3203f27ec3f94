#pragma once

#include <stoker/dataloader/options.h>
#include <stoker/dataloader/statistics.h>
#include <stoker/dataset/stream.h>

#include <cmath>
#include <string>
#include <variant>
#include <vector>

namespace stoker::cli {

struct BenchSettings {
  std::int64_t epochs = INT64_MAX;
  double seconds = HUGE_VAL;
  double step_seconds = 0;  // The consumer sleeps this long after each batch.
  bool digest = false;
  bool cold = false;
  bool read_only = false;
  std::string trace = {};
};

struct Timing {
  std::int64_t samples = 0;
  double seconds = 0;
  std::int64_t batches = 0;
  std::string digest = {};

  double rate() const { return static_cast<double>(samples) / seconds; }
};

struct BenchResult {
  std::vector<Timing> epochs;  // In a timed run, only the first 10,000.
  Timing first;
  Timing later;
  LoaderStatistics statistics;

  /// Of the later epochs, if there were any.
  double steady_rate() const { return (later.samples > 0 ? later : first).rate(); }
};

using BenchData = std::variant<Dataset, Stream<Record>>;

BenchResult run_bench(const BenchData& data, const LoaderOptions& loading,
                      const BenchSettings& settings);

}  // namespace stoker::cli
