#include <stoker/device/internal/fail.h>
#include <stoker/tensor/recorded_step.h>
#include <stoker/train/internal/pass_tools.h>
#include <stoker/train/learner.h>

#include <chrono>
#include <cmath>

namespace stoker {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds progress_interval(100);

void require_finite(std::string_view pass, double loss, std::int64_t epoch) {
  if (!std::isfinite(loss)) {
    fail("the {} loss became {} in epoch {}; lower the learning rate, or look for NaN in the data",
         pass, std::abs(loss), epoch + 1);
  }
}

/// The training passes of one `fit`.
class Training {
 public:
  Training(Module& model, Optimizer& optimizer, const Task& task, DataLoader<>& loader,
           const FitOptions& options)
      : optimizer_(optimizer),
        task_(task),
        loader_(loader),
        options_(options),
        peak_rate_(optimizer.learning_rate()),
        total_steps_(options.steps.value_or(0)),
        loss_(optimizer.device()),
        step_([this, &model](const std::vector<Tensor>& batch) {
          const Tensor loss = task_.loss(model(as_model_input(batch[0])), batch[1]);
          loss_.add(loss.detach() * batch[1].size(0));
          loss.backward();
          optimizer_.step();
          optimizer_.zero_grad();
          return std::vector<Tensor>{};
        }) {
    if (!model.is_training()) model.set_training(true);
    optimizer.zero_grad();
  }

  bool is_finished(std::int64_t epochs_done) const {
    return options_.steps ? steps_done_ >= total_steps_ : epochs_done >= options_.epochs;
  }

  EpochMetrics run_epoch(std::int64_t epoch) {
    const auto started = Clock::now();
    const double waited_before = loader_.statistics().wait_seconds;
    const auto first_step = steps_done_;
    if (!options_.steps && options_.schedule) {
      total_steps_ = first_step + Shape{options_.epochs - epoch, loader_.size()}.count();
    }
    EpochMetrics metrics{.epoch = epoch};
    const auto measure = [&](double total_loss, std::int64_t samples) {
      metrics.train_loss = total_loss / static_cast<double>(samples);
      metrics.seconds = std::chrono::duration<double>(Clock::now() - started).count();
      metrics.data_wait = (loader_.statistics().wait_seconds - waited_before) / metrics.seconds;
      require_finite("training", total_loss, epoch);
    };

    auto next_report = started + progress_interval;
    std::optional<std::pair<RunningTotal::Reading, std::int64_t>> asked;  // With its samples.
    for (const auto& batch : loader_) {
      take_step(batch);
      metrics.samples += batch.size();
      if (is_finished(epoch)) break;
      if (Clock::now() < next_report) continue;
      if (!asked) asked = {loss_.read(), metrics.samples};
      if (!asked->first.is_ready()) continue;
      measure(asked->first.value(), asked->second);
      asked.reset();
      if (options_.on_progress) {
        const double of_steps = options_.steps ? static_cast<double>(steps_done_ - first_step) /
                                                     static_cast<double>(total_steps_ - first_step)
                                               : 0;
        options_.on_progress(metrics, std::max(of_steps, loader_.progress().share()));
      }
      next_report = Clock::now() + progress_interval;
    }
    measure(loss_.take(), metrics.samples);
    return metrics;
  }

 private:
  void take_step(const RecordBatch& batch) {
    if (options_.schedule) {
      optimizer_.set_learning_rate(peak_rate_ * options_.schedule(steps_done_, total_steps_));
    }
    step_({batch[task_.input], batch[task_.target]});
    loss_.count_step();
    ++steps_done_;
  }

  Optimizer& optimizer_;
  const Task& task_;
  DataLoader<>& loader_;
  const FitOptions& options_;

  double peak_rate_;
  std::int64_t total_steps_;
  std::int64_t steps_done_ = 0;
  RunningTotal loss_;
  RecordedStep step_;
};

}  // namespace

Learner::Learner(Module& model, Optimizer& optimizer, Task task)
    : model_(model), optimizer_(optimizer), task_(std::move(task)) {}

std::vector<EpochMetrics> Learner::fit(DataLoader<>& training, const FitOptions& options) {
  return run(training, nullptr, options);
}

std::vector<EpochMetrics> Learner::fit(DataLoader<>& training, DataLoader<>& validation,
                                       const FitOptions& options) {
  return run(training, &validation, options);
}

std::vector<EpochMetrics> Learner::run(DataLoader<>& training, DataLoader<>* validation,
                                       const FitOptions& options) {
  if (options.epochs < 0 || options.steps.value_or(0) < 0) {
    fail("fit: epochs and steps cannot be negative");
  }
  const double rate = optimizer_.learning_rate();
  Training passes(model_, optimizer_, task_, training, options);
  std::vector<EpochMetrics> history;
  // However it ends, a later fit starts from the rate that was set, not from the schedule's last.
  try {
    while (!passes.is_finished(std::ssize(history))) {
      EpochMetrics pass = passes.run_epoch(std::ssize(history));
      // A loader that was restored after an epoch's last batch starts with an empty pass.
      if (pass.samples == 0) pass = passes.run_epoch(pass.epoch);
      if (pass.samples == 0) fail("fit: the loader gives no samples");
      auto& metrics = history.emplace_back(pass);
      if (validation != nullptr) {
        metrics.validation = evaluate(model_, *validation, task_);
        require_finite("validation", metrics.validation->loss, metrics.epoch);
      }
      if (options.on_epoch) options.on_epoch(metrics);
    }
  } catch (...) {
    if (options.schedule) optimizer_.set_learning_rate(rate);
    throw;
  }
  if (options.schedule) optimizer_.set_learning_rate(rate);
  return history;
}

}  // namespace stoker
