#include <stoker/train/internal/named_tensors.h>
#include <stoker/train/internal/stepper.h>

namespace stoker {

Stepper::Stepper(const Replica& replica, const FitOptions& options, RunningTotal* loss,
                 std::function<void()> on_full)
    : model_(replica.model),
      optimizer_(replica.optimizer),
      options_(options),
      loss_(loss),
      on_full_(std::move(on_full)),
      buckets_(on_full_ ? std::make_unique<Buckets>(optimizer_.parameters(), options.accumulate > 1)
                        : nullptr),
      average_share_(zeros({}, DType::Float32, optimizer_.device())),
      inverse_rows_(zeros_like(average_share_)),
      learn_(model_, replica.task,
             [this](const Outcome& outcome, const Record& batch) {
               learn(outcome.loss, TaskStep::rows_in(batch));
               return std::vector<Tensor>{};
             }),
      update_from_sums_([this](const std::vector<Tensor>&) {
        update_from_sums();
        return std::vector<Tensor>{};
      }) {
  if (!model_.is_training()) model_.set_training(true);
  optimizer_.zero_grad();
  for (const auto& [name, weight] : options.average > 0 ? model_.state() : Record())
    average_.add(name, weight.detach().clone());
}

void Stepper::begin_step(std::int64_t steps_done) {
  const auto step = static_cast<double>(steps_done + 1);
  if (options_.average > 0) average_share_.fill(1 - std::min(options_.average, step / (step + 9)));
}

void Stepper::learn(const Tensor& mean_loss, std::int64_t rows) {
  const Tensor total = mean_loss * rows;
  if (!buckets_) loss_->add(total);
  (updates_at_once() ? mean_loss : total).backward();
  if (buckets_) buckets_->collect(total, on_full_);
  if (updates_at_once()) update();
}

void Stepper::end_step(std::int64_t rows) {
  if (updates_at_once()) return;
  inverse_rows_.fill(1 / static_cast<double>(rows));
  update_from_sums_({});
}

void Stepper::update_from_sums() {
  if (buckets_) buckets_->hand_back();
  if (buckets_ && loss_ != nullptr) loss_->add(buckets_->loss());
  for (const Tensor& weight : optimizer_.parameters()) {
    if (weight.grad().defined()) weight.set_grad(weight.grad() * inverse_rows_);
  }
  update();
  if (buckets_ && options_.accumulate > 1) buckets_->clear();
}

void Stepper::update() {
  if (options_.clip > 0) clip_gradients(optimizer_.parameters(), options_.clip);
  optimizer_.step();
  optimizer_.zero_grad();
  const NoGrad no_grad;
  for (const auto& [name, weight] : options_.average > 0 ? model_.state() : Record()) {
    const Tensor& mean = average_[name];
    mean.copy_from(weight.dtype() == DType::Float32 ? mean + (weight - mean) * average_share_
                                                    : weight);
  }
}

Record Stepper::tensors(bool with_generators) const {
  Record all;
  add_prefixed(all, "model.", model_.state());
  if (with_generators) add_prefixed(all, "generator.", model_.generators());
  add_prefixed(all, "optimizer.", optimizer_.state());
  add_prefixed(all, "average.", average_);
  return all;
}

}  // namespace stoker
