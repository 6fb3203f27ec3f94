#include <stoker/tensor/autograd.h>
#include <stoker/tensor/internal/recorder.h>
#include <stoker/tensor/precision.h>
#include <stoker/tensor/recorded_step.h>

#include <algorithm>
#include <list>

namespace stoker {

using namespace detail;

namespace {

/// One recording, ready to replay.
class Plan {
 public:
  explicit Plan(Recording recording)
      : recording_(std::move(recording)), gradients_were_enabled_(gradients_enabled()) {
    auto& program = recording_.program;
    auto& backend = recording_.device.backend();
    statistics_.recorded_instructions = std::ssize(program.instructions);
    fuse(program);
    auto ends = hasten_writes(program, recording_.watched);
    ends.push_back(program.instructions.size());
    recording_.captured.resize(program.buffers.size());
    bindings_.resize(program.buffers.size());
    memory_ = plan_memory(program, backend.smallest_shared_buffer());
    statistics_.temporary_bytes = memory_.temporary_bytes;
    statistics_.planned_bytes = memory_.arena_bytes;
    for (const auto& instruction : program.instructions) {
      statistics_.instructions.push_back(name_of(instruction.primitive));
      for (const auto& output : instruction.outputs) {
        if (auto* storage = recording_.captured[output.buffer].get()) written_.push_back(storage);
      }
    }
    const auto instructions = std::move(program.instructions);
    for (std::size_t begin = 0; const auto end : ends) {
      const auto stage = std::span(instructions).subspan(begin, end - begin);
      stages_.push_back(stage.empty() ? nullptr : backend.prepare({stage.begin(), stage.end()}));
      begin = end;
    }
  }

  const RecordedStep::Statistics& statistics() const { return statistics_; }

  bool fits(const std::vector<Tensor>& inputs) const {
    const auto matches = [&](const Tensor& tensor, const Operand& operand) {
      return tensor.device() == recording_.device && tensor.dtype() == operand.layout.dtype &&
             tensor.shape() == operand.layout.shape && tensor.strides() == operand.layout.strides;
    };
    const auto finds_same_gradient = [&](const GradientUse& use) {
      const Tensor& found = use.leaf.state()->grad;
      return !use.reads ||
             (use.before ? found.defined() && matches(found, *use.before) : !found.defined());
    };
    const auto holds = [](const Guard& guard) {
      const auto flag = guard.flag.lock();
      return !flag || *flag == guard.value;
    };
    return gradients_were_enabled_ == gradients_enabled() && precision_ == current_precision() &&
           std::ranges::all_of(recording_.guards, holds) &&
           std::ranges::equal(inputs, recording_.inputs, matches) &&
           std::ranges::all_of(recording_.gradients, finds_same_gradient);
  }

  std::vector<Tensor> replay(const std::vector<Tensor>& inputs, Tensor& arena) {
    for (std::size_t i = 0; i < inputs.size(); ++i) bind(recording_.inputs[i], inputs[i]);
    for (const auto& use : recording_.gradients) {
      if (use.before) bind(*use.before, use.leaf.state()->grad);
      // Its memory can then take the new gradient, which keeps addresses the same in each step.
      if (use.writes && !use.before) use.leaf.state()->grad = {};
    }
    const auto fresh = bind_the_rest(arena);
    for (auto* storage : written_) ++storage->version;
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      if (stages_[i]) stages_[i]->run(bindings_);
      if (i < recording_.callbacks.size()) recording_.callbacks[i]();
    }

    const auto tensor = [&](const Operand& o) { return make_tensor(fresh[o.buffer], o.layout); };
    for (const auto& use : recording_.gradients) {
      if (use.writes) use.leaf.state()->grad = use.after ? tensor(*use.after) : Tensor();
    }
    std::vector<Tensor> results;
    std::ranges::transform(recording_.results, std::back_inserter(results), tensor);
    return results;
  }

 private:
  void bind(const Operand& operand, const Tensor& tensor) {
    const auto& storage = tensor.state()->storage;
    if (std::ranges::find(written_, storage.get()) != written_.end()) {
      fail("a recorded step was given an input that it also captures and writes; pass a clone");
    }
    bindings_[operand.buffer] = storage->binding(tensor.layout().offset_bytes());
  }

  /// Gives the storages of the results, by buffer number.
  std::vector<std::shared_ptr<Storage>> bind_the_rest(Tensor& arena) {
    const Device device = recording_.device;
    const auto allocate_bytes = [&](std::int64_t bytes) {
      return allocate(Layout::contiguous(DType::UInt8, {bytes}), device);
    };
    if (!arena.defined() || arena.device() != device || arena.count() < memory_.arena_bytes) {
      arena = {};
      arena = allocate_bytes(memory_.arena_bytes);
    }
    std::vector<std::shared_ptr<Storage>> fresh(bindings_.size());
    for (std::size_t i = 0; i < bindings_.size(); ++i) {
      const auto& [role, bytes] = recording_.program.buffers[i];
      if (role == BufferRole::Captured) {
        bindings_[i] = recording_.captured[i]->binding();
      } else if (role == BufferRole::Temporary) {
        bindings_[i] = arena.state()->storage->binding(memory_.offsets[i]);
      } else if (role == BufferRole::Result) {
        fresh[i] = allocate_bytes(bytes).state()->storage;
        bindings_[i] = fresh[i]->binding();
      }
    }
    return fresh;
  }

  Recording recording_;
  bool gradients_were_enabled_;
  Precision precision_ = current_precision();
  std::vector<Binding> bindings_;
  MemoryPlan memory_;
  std::vector<Storage*> written_;
  std::vector<std::unique_ptr<Executable>> stages_;  // With a callback between each two.
  RecordedStep::Statistics statistics_;
};

Recording record(const RecordedStep::Function& function, const std::vector<Tensor>& examples) {
  Recorder recorder;
  std::vector<Tensor> inputs;
  inputs.reserve(examples.size());
  for (const auto& example : examples) inputs.push_back(recorder.add_input(example));
  auto results = function(inputs);
  inputs.clear();
  return recorder.finish(std::move(results));
}

}  // namespace

struct RecordedStep::State {
  Function function;
  std::size_t most_plans;
  std::list<Plan> plans;  // The one used last comes first.
  Tensor arena;           // Shared by the plans, since one runs at a time.
  std::int64_t recordings = 0;
};

RecordedStep::RecordedStep(Function function, int most_plans)
    : state_(new State{std::move(function), static_cast<std::size_t>(std::max(most_plans, 1))}) {}

RecordedStep::RecordedStep(RecordedStep&& other) noexcept = default;
RecordedStep& RecordedStep::operator=(RecordedStep&& other) noexcept = default;
RecordedStep::~RecordedStep() = default;

std::vector<Tensor> RecordedStep::operator()(const std::vector<Tensor>& inputs) {
  if (Recorder::current() != nullptr) return state_->function(inputs);
  if (gradients_enabled() && std::ranges::any_of(inputs, &Tensor::requires_grad)) {
    fail("gradients do not flow out of a recorded step to its inputs; capture or detach them");
  }
  auto& plans = state_->plans;
  const auto found = std::ranges::find_if(plans, [&](const Plan& p) { return p.fits(inputs); });
  if (found != plans.end()) {
    plans.splice(plans.begin(), plans, found);
  } else {
    plans.emplace_front(record(state_->function, inputs));
    ++state_->recordings;
    if (plans.size() > state_->most_plans) plans.pop_back();
  }
  return plans.front().replay(inputs, state_->arena);
}

void when_written(const Tensor& tensor, std::function<void()> callback) {
  auto* recorder = Recorder::current();
  recorder != nullptr ? recorder->watch(tensor, std::move(callback)) : callback();
}

RecordedStep::Statistics RecordedStep::statistics() const {
  auto statistics = state_->plans.empty() ? Statistics{} : state_->plans.front().statistics();
  statistics.recordings = state_->recordings;
  statistics.plans = std::ssize(state_->plans);
  return statistics;
}

}  // namespace stoker
