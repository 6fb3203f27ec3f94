#pragma once

#include <stoker/tensor/tensor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

namespace stoker {

/// A function of tensors that runs once for each set of input shapes, and is replayed from then on:
/// its operations are recorded, fused, given a memory plan and handed to the back end as one list.
///
/// A replay repeats tensor operations alone. The function may read and update in place any tensor
/// that it captures, and may call `backward` and an optimizer. A change to the precision, a
/// module's mode or a weight's `requires_grad` records it again; other numbers, flags and branches
/// stay as they were recorded, so pass or capture as a tensor whatever changes. These throw while
/// it is recorded: reading a value on the host, using a second device, drawing with a `Random`,
/// writing to an input, and keeping a new tensor other than by returning it.
class RecordedStep {
 public:
  using Function = std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs)>;

  struct Statistics {
    std::int64_t recordings = 0;
    std::int64_t plans = 0;  // Those that are kept now.
    // The rest are of the plan that ran last.
    std::int64_t recorded_instructions = 0;
    std::vector<std::string_view> instructions;  // The primitives that fusion left.
    std::int64_t temporary_bytes = 0;
    std::int64_t planned_bytes = 0;  // What the temporaries take when they share memory.
  };

  /// Keeps the plans for the `most_plans` sets of shapes that were used last.
  explicit RecordedStep(Function function, int most_plans = 16);
  RecordedStep(RecordedStep&& other) noexcept;
  RecordedStep& operator=(RecordedStep&& other) noexcept;
  ~RecordedStep();

  /// The results are new tensors, cut off from gradients. One thread at a time may call this.
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs);

  Statistics statistics() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Has each replay call `callback` once all of the step's writes to a captured tensor have been
/// handed to the device, which they then are as early as can be. Callbacks keep their order.
/// Outside a recorded step, it is called at once.
void when_written(const Tensor& tensor, std::function<void()> callback);

}  // namespace stoker
