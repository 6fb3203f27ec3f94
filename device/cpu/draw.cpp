#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/kernels/draws.h>

namespace stoker::cpu {

template <>
void run(const primitive::Draw& /*op*/, const Call& call) {
  const auto state = *call.input<std::uint64_t>(0);
  const auto count = call.output_layout(0).count();
  parallel_ranges(count, task_elements, [state, values = call.output(0)](auto begin, auto end) {
    for (auto i = begin; i < end; ++i) values[i] = kernels::draw_at(state, i);
  });
  *call.output<std::uint64_t>(1) = state + count;
}

}  // namespace stoker::cpu
