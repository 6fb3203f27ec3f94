#include <stoker/train/internal/named_tensors.h>
#include <stoker/train/internal/stepper.h>

namespace stoker {

Stepper::Stepper(Module& model, Optimizer& optimizer, const Task& task, const FitOptions& options,
                 RunningTotal& loss)
    : model_(model),
      optimizer_(optimizer),
      options_(options),
      average_share_(zeros({}, DType::Float32, optimizer.device())),
      inverse_rows_(zeros_like(average_share_)),
      learn_(model, task,
             [this, &loss](const Outcome& outcome, const Record& batch) {
               const Tensor total = outcome.loss * TaskStep::rows_in(batch);
               loss.add(total);
               (options_.accumulate > 1 ? total : outcome.loss).backward();
               if (options_.accumulate == 1) update();
               return std::vector<Tensor>{};
             }),
      update_from_sums_([this](const std::vector<Tensor>&) {
        for (const Tensor& weight : optimizer_.parameters()) {
          if (weight.grad().defined()) weight.set_grad(weight.grad() * inverse_rows_);
        }
        update();
        return std::vector<Tensor>{};
      }) {
  optimizer.zero_grad();
  for (const auto& [name, weight] : options.average > 0 ? model.state() : Record())
    average_.add(name, weight.detach().clone());
}

void Stepper::begin_step(std::int64_t steps_done) {
  const auto step = static_cast<double>(steps_done + 1);
  if (options_.average > 0) average_share_.fill(1 - std::min(options_.average, step / (step + 9)));
}

std::int64_t Stepper::add(const RecordBatch& batch) {
  learn_(batch);
  ++batches_;
  rows_ += learn_.rows();
  return learn_.rows();
}

void Stepper::end_step() {
  if (options_.accumulate > 1) {
    inverse_rows_.fill(1 / static_cast<double>(rows_));
    update_from_sums_({});
  }
  batches_ = rows_ = 0;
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

Record Stepper::tensors() const {
  Record all;
  add_prefixed(all, "model.", model_.state());
  add_prefixed(all, "generator.", model_.generators());
  add_prefixed(all, "optimizer.", optimizer_.state());
  add_prefixed(all, "average.", average_);
  return all;
}

}  // namespace stoker
