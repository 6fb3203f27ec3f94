#include <stoker/device/cuda/grid.cuh>
#include <stoker/device/kernels/adamw.h>

namespace stoker::cuda {
namespace {

using kernels::AdamWParameter;

constexpr int per_thread = 4;
constexpr int per_block = per_thread * block_threads;

/// As many parameters as one launch takes. Each has the blocks up to its `end_block`.
struct Group {
  static constexpr int most = 32;
  AdamWParameter parameters[most];
  unsigned end_block[most];
};

__global__ void adamw_kernel(primitive::AdamW op, const float* rate, const float* step,
                             const __grid_constant__ Group group) {
  int which = 0;
  while (blockIdx.x >= group.end_block[which]) ++which;
  const AdamWParameter& p = group.parameters[which];
  const std::int64_t block = blockIdx.x - (which == 0 ? 0 : group.end_block[which - 1]);

  const auto end = min(p.count, (block + 1) * per_block);
  const auto first = block * per_block + threadIdx.x;
  // All loads come before any store, so that they are in flight together.
  float4 values[per_thread]{};
#pragma unroll
  for (int k = 0; k < per_thread; ++k) {
    const auto i = first + k * block_threads;
    if (i < end) values[k] = {p.weight[i], p.gradient[i], p.m[i], p.v[i]};
  }
  const auto update = kernels::AdamWUpdate::at(op, *rate, *step);
#pragma unroll
  for (int k = 0; k < per_thread; ++k) {
    const auto i = first + k * block_threads;
    if (i >= end) break;
    auto& [weight, gradient, m, v] = values[k];
    update(weight, gradient, m, v);
    p.weight[i] = weight;
    p.m[i] = m;
    p.v[i] = v;
  }
}

}  // namespace

template <>
void run(const primitive::AdamW& op, const Launch& launch) {
  const int count = AdamWParameter::count_in(launch);
  for (int first = 0; first < count; first += Group::most) {
    Group group{};
    unsigned blocks = 0;
    for (int i = 0; i < std::min(Group::most, count - first); ++i) {
      group.parameters[i] = AdamWParameter::from(launch, first + i);
      group.end_block[i] = blocks += blocks_for(group.parameters[i].count, per_block, INT32_MAX);
    }
    start(launch, {blocks}, adamw_kernel, op, launch.input(0), launch.input(1), group);
  }
}

}  // namespace stoker::cuda
