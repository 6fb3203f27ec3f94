#pragma once

#include <stoker/train/checkpoint.h>
#include <stoker/train/evaluate.h>
#include <stoker/train/optimizer.h>
#include <stoker/train/schedule.h>

namespace stoker {

struct FitOptions {
  std::int64_t epochs = 1;
  /// If set, the optimizer takes this many steps, however many epochs that is.
  std::optional<std::int64_t> steps = std::nullopt;
  /// Scales the optimizer's learning rate. An empty one leaves it alone.
  Schedule schedule = warmup_cosine();
  /// The batches in a step, weighted by their samples. An epoch's last step may have fewer.
  std::int64_t accumulate = 1;
  /// If not 0, the longest that all the gradients together may be.
  double clip = 0;
  /// If not 0, the decay of a moving average of the weights, which is what is validated and what
  /// the model ends with. After step t it is at most t / (t + 9).
  double average = 0;

  /// The metric of the validation that tells the best epoch. With none, there is no best.
  std::string monitor = "loss";
  /// If not 0, the fit ends after so many epochs without a new best, and with the best weights.
  std::int64_t patience = 0;
  CheckpointOptions checkpoints = {};
  /// They train one model together: each makes the same fit, with loaders of its own rank. Rank 0's
  /// weights are the start, and it alone reads and writes checkpoints.
  Ranks ranks = {};

  /// Called once, after any checkpoint has been loaded.
  std::function<void()> on_start = {};
  std::function<void(std::int64_t steps_done)> on_step = {};
  /// Called some ten times a second, with the epoch so far and the share of it that is done.
  std::function<void(const EpochMetrics& so_far, double share)> on_progress = {};
  std::function<void(const EpochMetrics&)> on_epoch = {};
  std::function<void(const std::filesystem::path&)> on_checkpoint = {};
  /// Asked after each step, and each batch of a validation. On true, a checkpoint is saved and the
  /// fit returns.
  std::function<bool()> should_stop = {};
};

/// How far a fit has come.
struct FitProgress {
  /// These have no confusion matrices and no mistakes; `on_epoch` is given those.
  History history = {};
  std::int64_t steps = 0;
  std::optional<std::int64_t> best_epoch = std::nullopt;
  bool ran_out_of_patience = false;
  bool was_stopped = false;  // By `should_stop`.
  /// What carries the gradients between replicas: "NCCL", "the host", or nothing.
  std::string summed_by = {};
};

/// A copy of the model on one device, with its own optimizer.
struct Replica {
  Module& model;
  Optimizer& optimizer;
  Task task = {};
};

/// Trains a model with a recorded step, so its `forward` must keep to the rules of `RecordedStep`.
/// The model and the optimizer must outlive the learner, and loaders must deliver to their device.
class Learner {
 public:
  Learner(Module& model, Optimizer& optimizer, Task task = {});
  /// Each step then gives one of the training loader's batches to each replica. The first's weights
  /// are the start, and it does the validation.
  explicit Learner(std::vector<Replica> replicas);

  /// A model in evaluation mode is put into training mode; otherwise its parts keep theirs, so a
  /// frozen batch norm stays frozen. Throws if a loss or a weight stops being finite, and makes no
  /// checkpoint of that.
  History fit(DataLoader<>& training, const FitOptions& options = {});
  History fit(DataLoader<>& training, DataLoader<>& validation, const FitOptions& options = {});

  /// Of the fit under way, or else of the last.
  const FitProgress& progress() const { return progress_; }

 private:
  History run(DataLoader<>& training, DataLoader<>* validation, const FitOptions& options);

  std::vector<Replica> replicas_;
  FitProgress progress_;
};

}  // namespace stoker
