#include <stoker/device/cuda/grid.cuh>
#include <stoker/device/kernels/draws.h>

namespace stoker::cuda {

template <>
void run(const primitive::Draw& /*op*/, const Launch& launch) {
  const auto count = launch.output_layout(0).count();
  float* values = launch.output(0);
  auto* state = launch.output<std::uint64_t>(1);
  for_each(launch, count,
           [=] __device__(std::int64_t i) { values[i] = kernels::draw_at(*state, i); });
  for_each(launch, 1, [=] __device__(std::int64_t) { *state += count; });
}

}  // namespace stoker::cuda
