#pragma once

#include <stoker/train/learner.h>

#include "terminal.h"
#include "training_data.h"

/// What `train` shows to people.
namespace stoker::cli {

/// The data, what is done to it, and the model.
void introduce(const Report& report, const TrainingData& data, const Run& run, const Module& model,
               const LoaderOptions& loading);
/// "accuracy 91.20%" or "RMSE 561.2"
std::string score_text(const Evaluation& evaluation, const Run& run);
/// If the machine has one.
void mention_gpu(const Report& report);

/// Shows a bar during each epoch, and a line after it.
class EpochDisplay {
 public:
  /// `epochs` is 0 if their number is not known.
  EpochDisplay(const Report& report, const Run& run, std::int64_t epochs,
               std::string validation_name)
      : report_(report), run_(run), epochs_(epochs), validation_name_(std::move(validation_name)) {}

  void progress(const EpochMetrics& so_far, double share);
  void finished(const EpochMetrics& epoch);

 private:
  std::string label(const EpochMetrics& epoch) const;

  const Report& report_;
  const Run& run_;
  std::int64_t epochs_;
  std::string validation_name_;
  ProgressBar bar_;
};

}  // namespace stoker::cli
