#include <stoker/train/internal/pass_tools.h>
#include <stoker/train/internal/task_step.h>

namespace stoker {

TaskStep::TaskStep(Module& model, const Task& task, After after)
    : task_(task),
      step_([this, &model, after = std::move(after)](const std::vector<Tensor>& inputs) {
        Record batch;
        for (std::size_t i = 0; i < inputs.size(); ++i) batch.add(names_[i], inputs[i]);
        if (task_.step) return after(task_.step(model, batch), batch);
        const Tensor output = model(as_model_input(batch[task_.input]));
        return after({task_.loss(output, batch[task_.target]), output}, batch);
      }) {
  if (!task.step)
    names_ =
        task.input == task.target ? std::vector{task.input} : std::vector{task.input, task.target};
}

std::vector<Tensor> TaskStep::operator()(const RecordBatch& batch) {
  if (names_.empty()) {
    for (const auto& [name, tensor] : batch) names_.push_back(name);
  }
  std::vector<Tensor> inputs;
  inputs.reserve(names_.size());
  for (const auto& name : names_) inputs.push_back(batch[name]);
  rows_ = inputs.at(0).size(0);
  return step_(inputs);
}

}  // namespace stoker
