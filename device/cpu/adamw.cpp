#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/kernels/adamw.h>

#include <vector>

namespace stoker::cpu {

template <>
void run(const primitive::AdamW& op, const Call& call) {
  using kernels::AdamWParameter;
  std::vector<AdamWParameter> pieces;
  for (int i = 0; i < AdamWParameter::count_in(call); ++i) {
    const auto whole = AdamWParameter::from(call, i);
    for (std::int64_t at = 0; at < whole.count; at += task_elements) {
      pieces.push_back({whole.weight + at, whole.gradient + at, whole.m + at, whole.v + at,
                        std::min(task_elements, whole.count - at)});
    }
  }
  const auto shared = kernels::AdamWUpdate::at(op, *call.input(0), *call.input(1));
  parallel_for(std::ssize(pieces), [&](std::int64_t task) {
    const auto update = shared;  // Copies, which the stores below cannot alias.
    const auto piece = pieces[task];
#pragma omp simd
    for (std::int64_t i = 0; i < piece.count; ++i) {
      update(piece.weight[i], piece.gradient[i], piece.m[i], piece.v[i]);
    }
  });
}

}  // namespace stoker::cpu
