#include <stoker/tensor/recorded_step.h>
#include <stoker/tensor/reductions.h>
#include <stoker/train/internal/pass_tools.h>
#include <stoker/train/learner.h>

namespace stoker {

Evaluation evaluate(Module& model, DataLoader<>& loader, const Task& task) {
  const NoGrad no_grad;
  const ModeKeeper modes(model);
  model.set_training(false);
  const Device device = loader.device();
  RunningTotal loss(device);
  RunningTotal correct(device);
  bool has_classes = false;
  RecordedStep step([&](const std::vector<Tensor>& batch) {
    const Tensor& target = batch[1];
    const Tensor output = model(as_model_input(batch[0]));
    loss.add(task.loss(output, target) * target.size(0));
    has_classes = !is_floating(target.dtype()) && target.rank() == 1 && output.rank() == 2 &&
                  output.size(1) > 1;
    if (has_classes) correct.add(sum(equal(argmax(output), target).to(DType::Float32)));
    return std::vector<Tensor>{};
  });

  Evaluation result;
  for (const auto& batch : loader) {
    step({batch[task.input], batch[task.target]});
    loss.count_step();
    correct.count_step();
    result.samples += batch.size();
  }
  if (result.samples == 0) return result;
  result.loss = loss.take() / static_cast<double>(result.samples);
  if (has_classes) result.accuracy = correct.take() / static_cast<double>(result.samples);
  return result;
}

}  // namespace stoker
