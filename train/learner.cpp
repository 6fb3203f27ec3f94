#include <stoker/device/internal/fail.h>
#include <stoker/tensor/reductions.h>
#include <stoker/train/internal/checkpoint_folder.h>
#include <stoker/train/internal/epoch_meter.h>
#include <stoker/train/internal/named_tensors.h>
#include <stoker/train/internal/stepper.h>

namespace stoker {
namespace {

template <class Callback, class... Arguments>
void call_if_set(const Callback& callback, const Arguments&... arguments) {
  if (callback) callback(arguments...);
}

/// One call of `Learner::fit`.
class Fit {
 public:
  Fit(Module& model, Optimizer& optimizer, const Task& task, DataLoader<>& training,
      DataLoader<>* validation, const FitOptions& options, FitProgress& progress)
      : model_(model),
        optimizer_(optimizer),
        task_(task),
        training_(training),
        validation_(validation),
        options_(options),
        progress_(progress),
        peak_rate_(optimizer.learning_rate()),
        meter_(training),
        stepper_(model, optimizer, task, options, meter_.loss()) {
    if (!model.is_training()) model.set_training(true);
    if (options.checkpoints.folder.empty()) return;
    if (const auto file = folder_.emplace(options.checkpoints).latest()) resume(*file);
    if (options.patience > 0) best_ = folder_->best_weights();
  }

  void run() {
    call_if_set(options_.on_start);
    while (unjudged_ || !is_finished()) {
      if (!unjudged_) train();
      if (unjudged_) judge(*unjudged_);
      if (progress_.was_stopped) return save();
      if (folder_ && (is_finished() || folder_->is_due_after(std::ssize(progress_.history))))
        save();
    }
    if (options_.patience > 0 && best_.field_count() > 0) {
      model_.load_state(best_);
    } else if (options_.average > 0) {
      model_.load_state(stepper_.average());
    }
  }

 private:
  bool is_finished() {
    const auto epochs = std::ssize(progress_.history);
    progress_.ran_out_of_patience =
        options_.patience > 0 &&
        epochs - 1 - progress_.best_epoch.value_or(epochs) >= options_.patience;
    return progress_.ran_out_of_patience ||
           (options_.steps ? progress_.steps >= *options_.steps : epochs >= options_.epochs);
  }

  bool must_stop() {
    return progress_.was_stopped |= options_.should_stop && options_.should_stop();
  }

  std::int64_t total_steps() const {
    if (options_.steps || !options_.schedule) return options_.steps.value_or(0);
    return meter_.first_step() + Shape{options_.epochs - std::ssize(progress_.history),
                                       ceil_div(training_.size(), options_.accumulate)}
                                     .count();
  }

  /// The rest of an epoch's training pass, unless it is stopped.
  void train() {
    // A loader that was restored after an epoch's last batch starts with an empty pass.
    for (int attempt = 0; attempt < 2 && !unjudged_; ++attempt) {
      meter_.start(std::ssize(progress_.history), total_steps());
      for (const auto& batch : training_) {
        learn_from(batch);
        if (stepper_.batches_in_step() > 0) continue;
        if (options_.steps && progress_.steps >= *options_.steps) break;
        if (must_stop()) return meter_.settle();
        between_steps();
      }
      if (stepper_.batches_in_step() > 0) end_step();
      if (meter_.so_far().samples > 0) unjudged_ = meter_.finish();
    }
    if (!unjudged_) fail("fit: the loader gives no samples");
  }

  void learn_from(const RecordBatch& batch) {
    if (stepper_.batches_in_step() == 0) {
      if (options_.schedule)
        optimizer_.set_learning_rate(
            peak_rate_ * options_.schedule(progress_.steps, meter_.so_far().total_steps));
      stepper_.begin_step(progress_.steps);
    }
    meter_.count_batch(batch.size(), stepper_.add(batch));
    if (stepper_.batches_in_step() == options_.accumulate) end_step();
  }

  void end_step() {
    stepper_.end_step();
    meter_.count_step(optimizer_.learning_rate());
    call_if_set(options_.on_step, ++progress_.steps);
  }

  void between_steps() {
    if (folder_ && folder_->is_due_by_time()) {
      meter_.settle();
      save();
    }
    if (!meter_.has_news() || !options_.on_progress) return;
    const auto first = meter_.first_step();
    const double of_steps = options_.steps ? static_cast<double>(progress_.steps - first) /
                                                 static_cast<double>(*options_.steps - first)
                                           : 0;
    options_.on_progress(meter_.so_far(), std::max(of_steps, training_.progress().share()));
  }

  /// Validates an epoch and enters it in the history, unless it is stopped.
  void judge(EpochMetrics epoch) {
    if (validation_ != nullptr) {
      const Record own = options_.average > 0 ? host_copy(model_.state()) : Record();
      if (options_.average > 0) model_.load_state(stepper_.average());
      const Evaluation result = evaluate(model_, *validation_, task_, [&] { return must_stop(); });
      if (!progress_.was_stopped && is_best(result)) note_best(epoch.epoch);
      if (options_.average > 0) model_.load_state(own);
      if (progress_.was_stopped) return;
      require_finite("the validation loss", result.loss, epoch.epoch);
      epoch.validation = result;
    }
    unjudged_.reset();
    if (auto& kept = progress_.history.emplace_back(epoch).validation) {
      kept->confusion = {};
      kept->mistakes = {};
    }
    call_if_set(options_.on_epoch, epoch);
    must_stop();
  }

  bool is_best(const Evaluation& result) const {
    if (options_.monitor.empty()) return false;
    const Metric now = result.metric(options_.monitor);
    if (!progress_.best_epoch) return true;
    const double before = progress_.history.at(*progress_.best_epoch)
                              .validation.value_or(Evaluation())
                              .metric(options_.monitor)
                              .value;
    return now.is_better_higher ? now.value > before : now.value < before;
  }

  void note_best(std::int64_t epoch) {
    progress_.best_epoch = epoch;
    if (folder_ || options_.patience > 0) best_ = host_copy(model_.state());
    is_best_saved_ = false;
  }

  void save() {
    if (!folder_) return;
    const auto started = CheckpointFolder::Clock::now();
    for (const auto& [name, weight] : model_.state()) {
      if (weight.dtype() != DType::Float32 || weight.count() == 0) continue;
      const Tensor values = weight.detach().permute(weight.layout().memory_order());
      require_finite("the weight " + name, sum(values).item(),
                     unjudged_ ? unjudged_->epoch : meter_.so_far().epoch);
    }
    nlohmann::json facts{{"steps", progress_.steps},
                         {"history", progress_.history},
                         {"epoch", meter_.state()},
                         {"loader", training_.state()}};
    if (progress_.best_epoch) facts["best_epoch"] = *progress_.best_epoch;
    if (unjudged_) facts["unjudged"] = *unjudged_;
    const auto file = folder_->save(progress_.steps, {stepper_.tensors(), std::move(facts)},
                                    is_best_saved_ ? Record() : best_);
    is_best_saved_ = true;
    if (options_.patience == 0) best_ = {};
    call_if_set(options_.on_checkpoint, file);
    folder_->note_saving_time(started);
  }

  void resume(const std::filesystem::path& file) {
    const auto [tensors, facts] = CheckpointContent::read(file);
    try {
      training_.load_state(facts.at("loader").get<std::string>());
      Record values;
      for (const char* part : {"model.", "generator.", "optimizer.", "average."})
        add_prefixed(values, part, with_prefix(tensors, part));
      copy_by_name(values, stepper_.tensors());
      meter_.load_state(facts.at("epoch"));
      progress_ = {facts.at("history"), facts.at("steps")};
      if (facts.contains("best_epoch")) progress_.best_epoch = facts["best_epoch"];
      if (facts.contains("unjudged")) unjudged_ = facts["unjudged"];
    } catch (const std::exception& error) {
      fail("cannot resume from {}: {}", file, error.what());
    }
  }

  Module& model_;
  Optimizer& optimizer_;
  const Task& task_;
  DataLoader<>& training_;
  DataLoader<>* validation_;
  const FitOptions& options_;
  FitProgress& progress_;

  double peak_rate_;
  EpochMeter meter_;
  Stepper stepper_;
  std::optional<CheckpointFolder> folder_;
  std::optional<EpochMetrics> unjudged_;  // Trained, and still to be validated.
  Record best_;
  bool is_best_saved_ = true;
};

}  // namespace

Learner::Learner(Module& model, Optimizer& optimizer, Task task)
    : model_(model), optimizer_(optimizer), task_(std::move(task)) {}

History Learner::fit(DataLoader<>& training, const FitOptions& options) {
  return run(training, nullptr, options);
}

History Learner::fit(DataLoader<>& training, DataLoader<>& validation, const FitOptions& options) {
  return run(training, &validation, options);
}

History Learner::run(DataLoader<>& training, DataLoader<>* validation, const FitOptions& options) {
  if (options.epochs < 0 || options.steps.value_or(0) < 0 || options.patience < 0 ||
      !(options.clip >= 0)) {
    fail("fit: epochs, steps, patience and clip cannot be negative");
  }
  if (options.accumulate < 1) fail("fit: a step cannot accumulate {} batches", options.accumulate);
  if (!(options.average >= 0 && options.average < 1))
    fail("fit: the average's decay is {}, and must be at least 0 and below 1", options.average);
  if (options.patience > 0 && (validation == nullptr || options.monitor.empty()))
    fail("fit: patience needs a validation, and a metric to monitor");
  // A later fit starts from the rate that was set, not from the schedule's last.
  const double rate = optimizer_.learning_rate();
  progress_ = {};
  try {
    Fit(model_, optimizer_, task_, training, validation, options, progress_).run();
  } catch (...) {
    if (options.schedule) optimizer_.set_learning_rate(rate);
    throw;
  }
  if (options.schedule) optimizer_.set_learning_rate(rate);
  return progress_.history;
}

}  // namespace stoker
