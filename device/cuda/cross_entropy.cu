#include <stoker/device/cuda/grid.cuh>

#include <cub/warp/warp_reduce.cuh>

namespace stoker::cuda {
namespace {

constexpr int warp = 32;
constexpr int warps = block_threads / warp;

/// A warp for each row.
__global__ void cross_entropy_kernel(std::int64_t rows, std::int64_t classes, const float* logits,
                                     const std::int64_t* labels, float* loss, float* gradient,
                                     BadIndex* bad) {
  using Reduce = cub::WarpReduce<float>;
  __shared__ Reduce::TempStorage storage[2][warps];
  const auto row = std::int64_t{blockIdx.x} * warps + threadIdx.y;
  if (row >= rows) return;
  const float* x = logits + row * classes;
  const auto label = labels[row];
  const bool valid = label >= 0 && label < classes;

  float top = -INFINITY;
  for (std::int64_t i = threadIdx.x; i < classes; i += warp) top = fmaxf(top, x[i]);
  top = Reduce(storage[0][threadIdx.y]).Reduce(top, [](float a, float b) { return fmaxf(a, b); });
  top = __shfl_sync(~0U, top, 0);
  float total = 0;
  for (std::int64_t i = threadIdx.x; i < classes; i += warp) total += expf(x[i] - top);
  total = __shfl_sync(~0U, Reduce(storage[1][threadIdx.y]).Sum(total), 0);

  for (std::int64_t i = threadIdx.x; i < classes; i += warp) {
    gradient[row * classes + i] = expf(x[i] - top) / total - (i == label ? 1.0F : 0.0F);
  }
  if (threadIdx.x != 0) return;
  loss[row] = valid ? logf(total) - (x[label] - top) : NAN;
  if (!valid) *bad = {label, classes, BadIndex::Kind::Label};
}

}  // namespace

template <>
void run(const primitive::CrossEntropy& /*op*/, const Launch& launch) {
  const Shape& shape = launch.input_shape(0);
  start(launch, {blocks_for(shape[0], warps, INT32_MAX), dim3(warp, warps)}, cross_entropy_kernel,
        shape[0], shape[1], launch.input(0), launch.input<std::int64_t>(1), launch.output(0),
        launch.output(1), launch.bad_index());
}

}  // namespace stoker::cuda
