#include <stoker/device/cuda/grid.cuh>
#include <stoker/device/kernels/reduction.h>

#include <bit>

namespace stoker::cuda {
namespace {

using kernels::Reduction;

/// A block covers `block_threads / team` results, each with `team` threads. A long reduction is cut
/// into gridDim.y segments, whose `partials` a second kernel merges.
template <class Partial>
__global__ void reduce_kernel(const __grid_constant__ Reduction job, int team, bool by_columns,
                              Partial* partials) {
  __shared__ std::byte storage alignas(Partial)[block_threads * sizeof(Partial)];
  auto* shared = reinterpret_cast<Partial*>(storage);
  const int teams = block_threads / team;
  const int thread = static_cast<int>(threadIdx.x);
  const int member = by_columns ? thread / teams : thread % team;
  const int spacing = by_columns ? teams : 1;
  const auto result =
      std::int64_t{blockIdx.x} * teams + (by_columns ? thread % teams : thread / team);

  Partial partial;
  if (result < job.results) {
    const float* x = job.x + job.kept.offset(result);
#pragma unroll 4
    for (auto i = std::int64_t{blockIdx.y} * team + member; i < job.length; i += gridDim.y * team) {
      partial.merge({x[job.reduced.offset(i)], i});
    }
  }
  for (int half = team / 2; half > 0; half /= 2) {
    if (member >= half && member < 2 * half) shared[thread] = partial;
    __syncthreads();
    if (member < half) partial.merge(shared[thread + half * spacing]);
  }
  if (member != 0 || result >= job.results) return;
  if (partials == nullptr) {
    partial.store(job.output, result);
  } else {
    partials[blockIdx.y * job.results + result] = partial;
  }
}

template <class Partial>
void reduce(const Reduction& job, const Launch& launch) {
  const bool by_columns = job.is_by_columns();
  const auto useful = static_cast<int>(std::bit_ceil(blocks_for(job.length, 4, block_threads)));
  const int team = by_columns ? std::min(useful, block_threads / 8) : useful;
  const auto blocks = blocks_for(job.results, block_threads / team, INT32_MAX);
  const auto segments = blocks_for(job.length, team * 64, std::clamp(1024U / blocks, 1U, 256U));
  auto* partials = segments > 1 ? launch.scratch<Partial>(segments * job.results) : nullptr;
  start(launch, {dim3(blocks, segments)}, reduce_kernel<Partial>, job, team, by_columns, partials);
  if (segments == 1) return;
  const auto results = job.results;
  void* output = job.output;
  for_each(launch, results, [=] __device__(std::int64_t result) {
    Partial total;
    for (unsigned s = 0; s < segments; ++s) total.merge(partials[s * results + result]);
    total.store(output, result);
  });
}

}  // namespace

template <>
void run(const primitive::Reduce& op, const Launch& launch) {
  kernels::visit_reduce_op(op.op,
                           [&]<class Partial>(Partial) { reduce<Partial>({op, launch}, launch); });
}

}  // namespace stoker::cuda
