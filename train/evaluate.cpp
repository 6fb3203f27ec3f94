#include <stoker/tensor/reductions.h>
#include <stoker/train/evaluate.h>
#include <stoker/train/internal/pass_tools.h>
#include <stoker/train/internal/tally.h>
#include <stoker/train/internal/task_step.h>

#include <cmath>

namespace stoker {
namespace {

/// A batch's outputs on their way to the host, while the next batch runs.
struct Arriving {
  Readback output;
  Readback target;
  std::vector<std::int64_t> indices;
};

bool are_sequences(const Tensor& output, const Tensor& target) {
  return !is_floating(target.dtype()) && output.rank() == 3 &&
         target.shape() == output.shape().part(0, 2);
}

}  // namespace

Evaluation evaluate(Module& model, DataLoader<>& loader, const Task& task,
                    const std::function<bool()>& should_stop) {
  const NoGrad no_grad;
  const ModeKeeper modes(model);
  model.set_training(false);
  RunningTotal loss(loader.device());
  // The outputs for sequences are too many to fetch.
  RunningTotal right_tokens(loader.device());
  RunningTotal surprise(loader.device());
  bool has_sequences = false;
  Task validating = task;
  if (task.validation_loss) validating.loss = task.validation_loss;
  TaskStep step(model, validating, [&](const Outcome& outcome, const Record& batch) {
    const auto samples = TaskStep::rows_in(batch);
    loss.add(outcome.loss * samples);
    if (!outcome.output.defined() || task.kind == Task::Kind::Other) return std::vector<Tensor>{};
    const Tensor& target = batch[task.target];
    has_sequences = are_sequences(outcome.output, target);
    if (!has_sequences) return std::vector{outcome.output};
    right_tokens.add(mean(equal(argmax(outcome.output), target).to(DType::Float32)) * samples);
    surprise.add(cross_entropy(outcome.output, target) * samples);
    return std::vector<Tensor>{};
  });

  Evaluation result;
  std::int64_t rows = 0;
  std::unique_ptr<Tally> tally;
  std::optional<Arriving> arriving;
  const auto take_arrival = [&] {
    if (arriving) tally->add(arriving->output.get(), arriving->target.get(), arriving->indices);
  };
  for (const auto& batch : loader) {
    const auto outputs = step(batch);
    if (result.samples == 0 && !outputs.empty())
      tally = Tally::for_outputs(task, outputs[0], batch[task.target]);
    take_arrival();
    if (tally) arriving = {Readback(outputs[0]), Readback(batch[task.target]), batch.indices};
    for (auto* total : {&loss, &right_tokens, &surprise}) total->count_step();
    result.samples += batch.size();
    rows += step.rows();
    if (should_stop && should_stop()) break;
  }
  if (result.samples == 0) return result;
  const auto count = static_cast<double>(rows);
  result.loss = loss.take() / count;
  take_arrival();
  if (tally) tally->report(result);
  if (has_sequences) {
    result.accuracy = right_tokens.take() / count;
    result.perplexity = std::exp(std::min(surprise.take() / count, 700.0));
  }
  return result;
}

}  // namespace stoker
