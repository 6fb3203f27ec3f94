#pragma once

#include <stoker/tensor/internal/program.h>
#include <stoker/tensor/internal/state.h>

#include <optional>
#include <unordered_map>
#include <vector>

namespace stoker::detail {

/// What a recorded step does with one leaf's `grad`, which a replay must do too.
struct GradientUse {
  Tensor leaf;
  bool reads = false;             // Whether the step looks at the gradient that it finds.
  std::optional<Operand> before;  // That gradient, if there was one.
  bool writes = false;
  std::optional<Operand> after;  // The gradient that it leaves, if any.
};

/// A flag that the step looked at. A recording holds only while the flag has this value.
struct Guard {
  std::weak_ptr<const bool> flag;
  bool value;
};

struct Recording {
  Program program;
  Device device;
  std::vector<std::shared_ptr<Storage>> captured;  // By buffer number; null for other roles.
  std::vector<Operand> inputs;
  std::vector<Operand> results;
  std::vector<GradientUse> gradients;
  std::vector<Guard> guards;
  // From `when_written`, in pairs.
  std::vector<int> watched;
  std::vector<std::function<void()>> callbacks;
};

/// While it lives, this thread's operations go into a `Recording` and are not run.
class Recorder {
 public:
  Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  static Recorder* current();
  static void refuse_if_recording(std::string_view action);

  /// A tensor that stands for whatever each replay is given in place of `example`.
  Tensor add_input(const Tensor& example);
  void add_temporary(const std::shared_ptr<Storage>& storage);
  /// The buffer number of a storage. One that is new here is captured.
  int number(const std::shared_ptr<Storage>& storage);
  void add(Instruction instruction);

  void watch(const Tensor& tensor, std::function<void()> callback);
  void depend_on(const std::shared_ptr<const bool>& flag);

  Tensor read_gradient(const Tensor& leaf);
  void write_gradient(const Tensor& leaf, const Tensor& gradient);

  Recording finish(std::vector<Tensor> results);

 private:
  int add_buffer(const std::shared_ptr<Storage>& storage, BufferRole role);
  Tensor placeholder(const Tensor& example);
  Operand operand(const Tensor& tensor);
  Operand export_result(const Tensor& tensor);
  std::size_t gradient_slot(const Tensor& leaf);

  Recording recording_;
  std::vector<std::shared_ptr<Storage>> storages_;
  std::unordered_map<const Storage*, int> numbers_;
  std::vector<Tensor> gradients_;  // The present value for each `GradientUse`.
};

}  // namespace stoker::detail
