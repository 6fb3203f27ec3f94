#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/cpu/runs.h>
#include <stoker/device/kernels/repacking.h>

namespace stoker::cpu {

RoundedOperands::RoundedOperands(const Instruction& original, std::span<const Binding> given)
    : instruction_(original), bindings_(given.begin(), given.end()) {
  const Call source(original, given);
  for (int i = 0; i < 2; ++i) {
    const kernels::Repacking repacking(source.input_layout(i), DType::Float32);
    const kernels::Strided strided(repacking.from);
    const auto& copy = copies_.at(i) = allocate(repacking.to.span_bytes());
    auto* values = reinterpret_cast<float*>(copy->address);
    parallel_ranges(repacking.to.count(), task_elements, [&](auto begin, auto end) {
      load_runs(source.input(i), strided, begin, end - begin, values + begin);
      for (auto k = begin; k < end; ++k) {
        values[k] = kernels::to_float(kernels::to_bfloat16(values[k]));
      }
    });
    instruction_.inputs[i] = {static_cast<int>(bindings_.size()), repacking.operand};
    bindings_.push_back({copy.get()});
  }
}

}  // namespace stoker::cpu
