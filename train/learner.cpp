#include <stoker/device/internal/fail.h>
#include <stoker/tensor/reductions.h>
#include <stoker/train/internal/checkpoint_folder.h>
#include <stoker/train/internal/epoch_meter.h>
#include <stoker/train/internal/named_tensors.h>
#include <stoker/train/parallel/team.h>

#include <set>

namespace stoker {
namespace {

template <class Callback, class... Arguments>
void call_if_set(const Callback& callback, const Arguments&... arguments) {
  if (callback) callback(arguments...);
}

void set_learning_rate(std::span<const Replica> replicas, double rate) {
  for (const Replica& replica : replicas) replica.optimizer.set_learning_rate(rate);
}

/// One call of `Learner::fit`.
class Fit {
 public:
  Fit(std::span<const Replica> replicas, DataLoader<>& training, DataLoader<>* validation,
      const FitOptions& options, FitProgress& progress)
      : replicas_(replicas),
        model_(replicas[0].model),
        optimizer_(replicas[0].optimizer),
        training_(training),
        validation_(validation),
        options_(options),
        ranks_(options.ranks),
        progress_(progress),
        peak_rate_(optimizer_.learning_rate()),
        feed_(training, Team::devices_of(replicas), ranks_),
        meter_(feed_, optimizer_.device()),
        team_(replicas, options, meter_.loss()) {
    require_the_same_fit();
    if (ranks_.is_first() && !options.checkpoints.folder.empty())
      folder_.emplace(options.checkpoints);
    saves_ = ranks_.any(folder_.has_value());
    start(folder_ ? folder_->latest() : std::nullopt);
    if (folder_ && options.patience > 0) best_ = folder_->best_weights();
    progress_.summed_by = team_.summed_by();
  }

  void run() {
    call_if_set(options_.on_start);
    while (unjudged_ || !is_finished()) {
      if (!unjudged_) train();
      if (unjudged_) judge(*unjudged_);
      if (progress_.was_stopped) break;
      const bool is_last = is_finished();
      if (ranks_.any(folder_ && (is_last || folder_->is_due_after(std::ssize(progress_.history)))))
        save();
    }
    feed_.give_back();
    if (progress_.was_stopped) return save();
    if (options_.patience > 0 && best_.field_count() > 0) {
      model_.load_state(best_);
    } else if (options_.average > 0) {
      model_.load_state(team_.first().average());
    }
    team_.follow_the_first();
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
    return progress_.was_stopped |= ranks_.any(options_.should_stop && options_.should_stop());
  }

  std::int64_t total_steps() const {
    if (options_.steps || !options_.schedule) return options_.steps.value_or(0);
    return meter_.first_step() + Shape{options_.epochs - std::ssize(progress_.history),
                                       ceil_div(feed_.rounds(), options_.accumulate)}
                                     .count();
  }

  /// The rest of an epoch's training pass, unless it is stopped.
  void train() {
    // A loader that was restored after an epoch's last batch starts with an empty pass.
    for (int attempt = 0; attempt < 2 && !unjudged_ && !progress_.was_stopped; ++attempt) {
      meter_.start(std::ssize(progress_.history), total_steps());
      feed_.begin_pass();
      while (const Round* round = feed_.next()) {
        learn_from(*round);
        if (feed_.is_at_end()) break;
        if (team_.rounds_in_step() > 0) continue;
        if (options_.steps && progress_.steps >= *options_.steps) break;
        if (must_stop()) break;
        between_steps();
      }
      feed_.end_pass();
      if (progress_.was_stopped) return meter_.settle();
      if (team_.rounds_in_step() > 0) end_step();
      if (meter_.so_far().samples > 0) unjudged_ = meter_.finish();
    }
    if (!unjudged_) fail("fit: the loader gives no samples");
    team_.follow_the_first();
  }

  void learn_from(const Round& round) {
    if (team_.rounds_in_step() == 0) {
      if (options_.schedule)
        set_learning_rate(replicas_, peak_rate_ * options_.schedule(progress_.steps,
                                                                    meter_.so_far().total_steps));
      team_.begin_step(progress_.steps);
    }
    team_.add(round);
    meter_.count_batch(round.samples, round.rows);
    if (team_.rounds_in_step() == options_.accumulate) end_step();
  }

  void end_step() {
    team_.end_step();
    meter_.count_step(optimizer_.learning_rate());
    call_if_set(options_.on_step, ++progress_.steps);
  }

  void between_steps() {
    if (saves_ && ranks_.any(folder_ && folder_->is_due_by_time())) {
      meter_.settle();
      save();
    }
    if (!meter_.has_news() || !options_.on_progress) return;
    const auto first = meter_.first_step();
    const double of_steps = options_.steps ? static_cast<double>(progress_.steps - first) /
                                                 static_cast<double>(*options_.steps - first)
                                           : 0;
    options_.on_progress(meter_.so_far(), std::max(of_steps, feed_.share_done()));
  }

  /// Validates an epoch and enters it in the history, unless it is stopped.
  void judge(EpochMetrics epoch) {
    if (validation_ != nullptr) {
      const Record own = options_.average > 0 ? host_copy(model_.state()) : Record();
      if (options_.average > 0) model_.load_state(team_.first().average());
      const Evaluation result =
          evaluate(model_, *validation_, replicas_[0].task, [&] { return must_stop(); }, ranks_);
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
    if (!saves_) return;
    const auto generators = team_.summed_by().empty() ? Team::Generators() : team_.generators();
    if (folder_) write(*folder_, generators);
    ranks_.wait_for_all();  // The first to leave may end the job.
  }

  void write(CheckpointFolder& folder, const Team::Generators& generators) {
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
                         {"loader", feed_.state()},
                         {"samples_done", feed_.samples_done()}};
    if (!generators.empty()) facts["generators"] = generators;
    if (progress_.best_epoch) facts["best_epoch"] = *progress_.best_epoch;
    if (unjudged_) facts["unjudged"] = *unjudged_;
    const auto file = folder.save(progress_.steps, {team_.first().tensors(), std::move(facts)},
                                  is_best_saved_ ? Record() : best_);
    is_best_saved_ = true;
    if (options_.patience == 0) best_ = {};
    call_if_set(options_.on_checkpoint, file);
    folder.note_saving_time(started);
  }

  /// Ranks that differ would wait for each other in different places, or learn from different data.
  void require_the_same_fit() const {
    if (ranks_.size() == 1) return;
    std::string own = std::format("{} {} {} {} {} {} {}", training_.state(), options_.epochs,
                                  options_.steps.value_or(-1), options_.accumulate,
                                  options_.patience, peak_rate_, validation_ != nullptr);
    own += std::to_string(training_.options().batch_size);
    for (const auto& [name, tensor] : team_.first().tensors())
      own += name + to_string(tensor.shape());
    const auto all = ranks_.gather(own);
    const auto other = std::ranges::find_if(all, [&](const auto& text) { return text != all[0]; });
    if (other != all.end())
      fail("fit: rank {} has other data, settings or layers than rank 0", other - all.begin());
  }

  /// From rank 0's checkpoint if it has one, and else from its weights.
  void start(const std::optional<std::filesystem::path>& file) {
    const auto content = file ? CheckpointContent::read(*file) : CheckpointContent();
    const auto facts = nlohmann::json::parse(ranks_.broadcast(content.facts.dump()));
    try {
      if (!facts.is_null()) restore(facts, content.tensors);
      team_.follow_the_first();
      team_.set_generators(facts.is_null() ? Team::Generators()
                                           : facts.value("generators", Team::Generators()));
    } catch (const std::exception& error) {
      if (facts.is_null()) throw;
      fail("cannot resume from {}: {}", file.value_or("rank 0's checkpoint"), error.what());
    }
  }

  void restore(const nlohmann::json& facts, const Record& tensors) {
    feed_.load_state(facts.at("loader").get<std::string>(), facts.at("samples_done"));
    Record values;
    for (const char* part : {"model.", "generator.", "optimizer.", "average."})
      add_prefixed(values, part, with_prefix(tensors, part));
    if (ranks_.is_first()) copy_by_name(values, team_.first().tensors());
    meter_.load_state(facts.at("epoch"));
    progress_ = {facts.at("history"), facts.at("steps")};
    if (facts.contains("best_epoch")) progress_.best_epoch = facts["best_epoch"];
    if (facts.contains("unjudged")) unjudged_ = facts["unjudged"];
  }

  std::span<const Replica> replicas_;
  Module& model_;  // These two are the first replica's.
  Optimizer& optimizer_;
  DataLoader<>& training_;
  DataLoader<>* validation_;
  const FitOptions& options_;
  const Ranks& ranks_;
  FitProgress& progress_;

  double peak_rate_;
  Feed feed_;
  EpochMeter meter_;
  Team team_;
  bool saves_ = false;
  std::optional<CheckpointFolder> folder_;  // On rank 0.
  std::optional<EpochMetrics> unjudged_;    // Trained, and still to be validated.
  Record best_;
  bool is_best_saved_ = true;
};

}  // namespace

Learner::Learner(Module& model, Optimizer& optimizer, Task task)
    : replicas_{{model, optimizer, std::move(task)}} {}

Learner::Learner(std::vector<Replica> replicas) : replicas_(std::move(replicas)) {
  if (replicas_.empty()) fail("a learner needs a replica, and got none");
  std::set<const void*> seen;
  for (const Replica& replica : replicas_) {
    const auto& own = replica.optimizer.parameters();
    if (!seen.insert(own[0].state().get()).second)
      fail("two replicas share their weights; make a model for each");
    const auto lie_alike = [](const Tensor& a, const Tensor& b) {
      return a.shape() == b.shape() && a.strides() == b.strides() &&
             a.requires_grad() == b.requires_grad();
    };
    if (!std::ranges::equal(own, replicas_[0].optimizer.parameters(), lie_alike))
      fail("the replicas have different parameters");
  }
}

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
  const double rate = replicas_[0].optimizer.learning_rate();
  if (replicas_.size() > 1 && options.ranks.size() > 1)
    fail("fit: with several ranks, each has one replica");
  set_learning_rate(replicas_, rate);
  progress_ = {};
  try {
    Fit(replicas_, training, validation, options, progress_).run();
  } catch (...) {
    // If a device is lost this throws too, and says the same.
    if (options.schedule) set_learning_rate(replicas_, rate);
    throw;
  }
  if (options.schedule) set_learning_rate(replicas_, rate);
  return progress_.history;
}

}  // namespace stoker
