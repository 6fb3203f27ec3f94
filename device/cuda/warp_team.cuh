#pragma once

#include <stoker/device/cuda/grid.cuh>

#include <cub/warp/warp_reduce.cuh>

namespace stoker::cuda {

/// The threads of a warp, at work on one row. All of them make the same calls.
struct WarpTeam {
  static constexpr int lanes = 32;
  static constexpr int per_block = block_threads / lanes;
  using Reduce = cub::WarpReduce<float>;

  Reduce::TempStorage* storage;

  template <class Visit>
  __device__ void each(std::int64_t count, const Visit& visit) const {
    for (std::int64_t i = threadIdx.x; i < count; i += lanes) visit(i);
  }

  /// Every thread gets the result.
  template <class Term, class Join>
  __device__ float fold(std::int64_t count, const Term& term, float start, const Join& join) const {
    each(count, [&](std::int64_t i) { start = join(start, term(i)); });
    __syncwarp();  // The storage is used again.
    return __shfl_sync(~0U, Reduce(*storage).Reduce(start, join), 0);
  }

  template <class Term>
  __device__ float sum(std::int64_t count, const Term& term) const {
    return fold(count, term, 0, [](float a, float b) { return a + b; });
  }

  template <class Term>
  __device__ float highest(std::int64_t count, const Term& term) const {
    return fold(count, term, -INFINITY, [](float a, float b) { return fmaxf(a, b); });
  }
};

template <class Job>
__global__ void rows_kernel(std::int64_t rows, const __grid_constant__ Job job) {
  __shared__ WarpTeam::Reduce::TempStorage storage[WarpTeam::per_block];
  const auto row = std::int64_t{blockIdx.x} * WarpTeam::per_block + threadIdx.y;
  if (row < rows) job(WarpTeam{&storage[threadIdx.y]}, row);
}

/// Runs `job(team, row)` for each row, with a warp for each.
template <class Job>
void for_each_row(const Launch& launch, std::int64_t rows, const Job& job) {
  start(launch,
        {blocks_for(rows, WarpTeam::per_block, INT32_MAX),
         dim3(WarpTeam::lanes, WarpTeam::per_block)},
        rows_kernel<Job>, rows, job);
}

}  // namespace stoker::cuda
