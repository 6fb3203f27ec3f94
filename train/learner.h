#pragma once

#include <stoker/dataloader/dataloader.h>
#include <stoker/train/loss.h>
#include <stoker/train/module.h>
#include <stoker/train/optimizer.h>
#include <stoker/train/schedule.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace stoker {

/// What a model is asked to learn.
struct Task {
  /// The model gets this field as float32, unless it is int32 or int64.
  std::string input = "image";
  std::string target = "label";
  /// The mean over the batch.
  std::function<Tensor(const Tensor& output, const Tensor& target)> loss = cross_entropy;
};

/// Means over the samples, or 0 if this rank got none. To join those of several ranks, weight each
/// by its `samples`.
struct Evaluation {
  std::int64_t samples = 0;
  double loss = 0;
  std::optional<double> accuracy;  // If the targets are classes.
};

struct EpochMetrics {
  std::int64_t epoch = 0;  // From 0.
  double train_loss = 0;
  std::optional<Evaluation> validation;
  std::int64_t samples = 0;
  double seconds = 0;    // Of the training pass, with its loading.
  double data_wait = 0;  // The share of that spent waiting for batches.

  double samples_per_second() const { return static_cast<double>(samples) / seconds; }
};

struct FitOptions {
  std::int64_t epochs = 1;
  /// If set, this many steps are taken, however many epochs that is.
  std::optional<std::int64_t> steps = std::nullopt;
  /// Scales the optimizer's learning rate. An empty one leaves it alone.
  Schedule schedule = warmup_cosine();
  /// Called some ten times a second, with the epoch so far and the share of it that is done.
  std::function<void(const EpochMetrics& so_far, double share)> on_progress = {};
  std::function<void(const EpochMetrics&)> on_epoch = {};
};

/// Trains a model with a recorded step, so its `forward` must keep to the rules of `RecordedStep`.
/// The model and the optimizer must outlive the learner, and loaders must deliver to their device.
class Learner {
 public:
  Learner(Module& model, Optimizer& optimizer, Task task = {});

  /// A model in evaluation mode is put into training mode; otherwise its parts keep theirs, so a
  /// frozen batch norm stays frozen. Throws if a loss stops being finite.
  std::vector<EpochMetrics> fit(DataLoader<>& training, const FitOptions& options = {});
  std::vector<EpochMetrics> fit(DataLoader<>& training, DataLoader<>& validation,
                                const FitOptions& options = {});

 private:
  std::vector<EpochMetrics> run(DataLoader<>& training, DataLoader<>* validation,
                                const FitOptions& options);

  Module& model_;
  Optimizer& optimizer_;
  Task task_;
};

/// One pass in evaluation mode. The model's own mode comes back afterwards.
Evaluation evaluate(Module& model, DataLoader<>& loader, const Task& task = {});

}  // namespace stoker
