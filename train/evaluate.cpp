#include <stoker/tensor/reductions.h>
#include <stoker/train/evaluate.h>
#include <stoker/train/internal/pass_tools.h>
#include <stoker/train/internal/tally.h>
#include <stoker/train/internal/task_step.h>
#include <stoker/train/parallel/feed.h>

#include <algorithm>
#include <cmath>

namespace stoker {
namespace {

/// A batch's outputs on their way to the host, while the next batch runs.
struct Arriving {
  Readback output;
  Readback target;
  std::vector<std::int64_t> indices;
};

/// Each rank tallies the batches of all, in the order in which one process would.
void tally_all(const std::optional<Arriving>& own, const Ranks& ranks, const Task& task,
               std::unique_ptr<Tally>& tally) {
  const auto outputs = ranks.gather(own ? own->output.get() : Tensor());
  const auto targets = ranks.gather(own ? own->target.get() : Tensor());
  const auto indices = ranks.gather(own ? Tensor::from(own->indices) : Tensor());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!tally) tally = Tally::for_outputs(task, outputs[i], targets[i]);
    tally->add(outputs[i], targets[i], indices[i].data<std::int64_t>());
  }
}

struct Sums {
  std::int64_t samples = 0, rows = 0, sequences = 0;
  double loss = 0, right_tokens = 0, surprise = 0;

  Sums operator+(const Sums& other) const {
    return {samples + other.samples,           rows + other.rows,
            sequences + other.sequences,       loss + other.loss,
            right_tokens + other.right_tokens, surprise + other.surprise};
  }
};

bool are_sequences(const Tensor& output, const Tensor& target) {
  return !is_floating(target.dtype()) && output.rank() == 3 &&
         target.shape() == output.shape().part(0, 2);
}

}  // namespace

Evaluation evaluate(Module& model, DataLoader<>& loader, const Task& task,
                    const std::function<bool()>& should_stop, const Ranks& ranks) {
  require_ranks(loader, ranks);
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

  std::int64_t samples = 0;
  std::int64_t rows = 0;
  std::unique_ptr<Tally> tally;
  std::optional<Arriving> arriving;
  for (auto batch = loader.begin(); ranks.any(batch != loader.end());) {
    std::optional<Arriving> next;
    if (batch != loader.end()) {
      const auto outputs = step(*batch);
      if (!tally && !outputs.empty())
        tally = Tally::for_outputs(task, outputs[0], (*batch)[task.target]);
      if (tally) next = {Readback(outputs[0]), Readback((*batch)[task.target]), batch->indices};
      for (auto* total : {&loss, &right_tokens, &surprise}) total->count_step();
      samples += batch->size();
      rows += step.rows();
    }
    tally_all(std::exchange(arriving, std::move(next)), ranks, task, tally);
    if (ranks.any(should_stop && should_stop())) break;
    if (batch != loader.end()) ++batch;
  }
  tally_all(arriving, ranks, task, tally);
  const Sums all =
      std::ranges::fold_left(ranks.gather(Sums{samples, rows, has_sequences ? rows : 0, loss.take(),
                                               right_tokens.take(), surprise.take()}),
                             Sums(), std::plus());
  Evaluation result{all.samples};
  if (all.samples == 0) return result;
  const auto count = static_cast<double>(all.rows);
  result.loss = all.loss / count;
  if (tally) tally->report(result);
  if (all.sequences > 0) {
    result.accuracy = all.right_tokens / count;
    result.perplexity = std::exp(std::min(all.surprise / count, 700.0));
  }
  return result;
}

}  // namespace stoker
