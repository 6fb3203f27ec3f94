#include <stoker/device/cuda/channels.cuh>
#include <stoker/device/kernels/batch_norm.h>
#include <stoker/device/kernels/map_formulas.h>

#include <cub/warp/warp_reduce.cuh>

namespace stoker::cuda {
namespace {

using kernels::ChannelSums;

/// Leaves each block's two sums in `partials`, as [channel][block].
template <int Width>
__global__ void partial_sums_kernel(ChannelSums job, float2* partials) {
  __shared__ float2 shared[Width][block_threads];
  const int c = ChannelGrid::channel(Width);
  float2 sums[Width]{};
  if (c < job.channels) {
    float centre[Width];
    for (int k = 0; k < Width; ++k) centre[k] = job.centre(c + k);
#pragma unroll 8
    for (auto row = ChannelGrid::first_row(); row < job.rows; row += ChannelGrid::row_step()) {
      auto v = Pack<Width>::load(job.x + row * job.channels + c);
      for (int k = 0; k < Width; ++k) v[k] -= centre[k];
      const auto u = job.dy != nullptr ? Pack<Width>::load(job.dy + row * job.channels + c) : v;
      for (int k = 0; k < Width; ++k) sums[k] = {sums[k].x + u[k], sums[k].y + u[k] * v[k]};
    }
  }
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  for (unsigned half = block_threads / 2; half >= blockDim.x; half /= 2) {
    for (int k = 0; k < Width && thread >= half && thread < 2 * half; ++k) {
      shared[k][thread] = sums[k];
    }
    __syncthreads();
    for (int k = 0; k < Width && thread < half; ++k) {
      sums[k] = {sums[k].x + shared[k][thread + half].x, sums[k].y + shared[k][thread + half].y};
    }
  }
  for (int k = 0; k < Width && threadIdx.y == 0 && c < job.channels; ++k) {
    partials[(c + k) * gridDim.x + blockIdx.x] = sums[k];
  }
}

/// A warp for each channel.
__global__ void finish_sums_kernel(ChannelSums job, const float2* partials, unsigned count) {
  using Reduce = cub::WarpReduce<double>;
  __shared__ Reduce::TempStorage storage[2];
  const float centre = job.centre(blockIdx.x);  // Fetched beside the partials, not after them.
  double sum = 0;
  double products = 0;
#pragma unroll 8
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
    const float2 partial = partials[blockIdx.x * count + i];
    sum += partial.x;
    products += partial.y;
  }
  sum = Reduce(storage[0]).Sum(sum);
  products = Reduce(storage[1]).Sum(products);
  if (threadIdx.x == 0) job.finish(blockIdx.x, centre, sum, products);
}

void sum_channels(const ChannelSums& job, const Launch& launch) {
  visit_width(launch, job.channels, [&](auto width) {
    const ChannelGrid grid(job.rows, job.channels, width, 256);
    auto* partials = launch.scratch<float2>(job.channels * grid.blocks.x);
    start(launch, grid, partial_sums_kernel<width>, job, partials);
    start(launch, {static_cast<unsigned>(job.channels), 32}, finish_sums_kernel, job, partials,
          grid.blocks.x);
  });
}

template <int Width>
__global__ void norm_kernel(kernels::NormWeights weights, bool relu, unsigned rows,
                            std::int64_t channels, const float* x, float* y) {
  const int c = ChannelGrid::channel(Width);
  if (c >= channels) return;
  kernels::Line<float> lines[Width];
  for (int k = 0; k < Width; ++k) lines[k] = weights.line(c + k);
  for (auto row = ChannelGrid::first_row(); row < rows; row += ChannelGrid::row_step()) {
    auto values = Pack<Width>::load(x + row * channels + c);
    for (int k = 0; k < Width; ++k) {
      values[k] = relu ? kernels::relu(lines[k](values[k])) : lines[k](values[k]);
    }
    values.store(y + row * channels + c);
  }
}

struct PlainGradient {
  const float* dy;
  std::int64_t channels;

  template <int Width>
  __device__ Pack<Width> at(unsigned row, int channel) const {
    return Pack<Width>::load(dy + row * channels + channel);
  }
};

template <int Width, class Gradient>
__global__ void norm_grad_kernel(kernels::NormGradWeights weights, Gradient gradient, unsigned rows,
                                 std::int64_t channels, const float* x, float* dx) {
  const int c = ChannelGrid::channel(Width);
  if (c >= channels) return;
  kernels::Line<float> lines[Width];
  float gains[Width];
  for (int k = 0; k < Width; ++k) {
    lines[k] = weights.line(c + k);
    gains[k] = weights.gain(c + k);
  }
  for (auto row = ChannelGrid::first_row(); row < rows; row += ChannelGrid::row_step()) {
    auto values = Pack<Width>::load(x + row * channels + c);
    const auto dy = gradient.template at<Width>(row, c);
    for (int k = 0; k < Width; ++k) values[k] = lines[k](values[k]) + dy[k] * gains[k];
    values.store(dx + row * channels + c);
  }
}

template <class Gradient>
void launch_norm_grad(const primitive::BatchNormGrad& op, const Launch& launch, Gradient gradient) {
  const auto channels = launch.input_shape(1).back();
  const auto rows = launch.input_layout(1).count() / channels;
  visit_width(launch, channels, [&](auto width) {
    const ChannelGrid grid(rows, channels, width);
    start(launch, grid, norm_grad_kernel<width, Gradient>, {op, launch}, gradient, rows, channels,
          launch.input(1), launch.output(0));
  });
}

}  // namespace

template <>
void run(const primitive::Moments& op, const Launch& launch) {
  sum_channels({op, launch}, launch);
}

template <>
void run(const primitive::BatchNormSums& op, const Launch& launch) {
  sum_channels({op, launch}, launch);
}

template <>
void run(const primitive::BatchNorm& op, const Launch& launch) {
  const auto channels = launch.input_shape(0).back();
  const auto rows = launch.input_layout(0).count() / channels;
  visit_width(launch, channels, [&](auto width) {
    const ChannelGrid grid(rows, channels, width);
    start(launch, grid, norm_kernel<width>, {op, launch}, op.relu, rows, channels, launch.input(0),
          launch.output(0));
  });
}

template <>
void run(const primitive::BatchNormGrad& op, const Launch& launch) {
  const Shape& shape = launch.input_shape(1);
  if (op.pool) {
    launch_norm_grad(
        op, launch,
        PoolGradient{{*op.pool, shape}, launch.input(0), launch.input<std::uint8_t>(7)});
  } else {
    launch_norm_grad(op, launch, PlainGradient{launch.input(0), shape.back()});
  }
}

}  // namespace stoker::cuda
