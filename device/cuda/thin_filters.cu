#include <stoker/device/cuda/channels.cuh>
#include <stoker/device/cuda/convolution.h>

// A block takes 256 output pixels and 32 filters, and keeps the pixels' patches in shared memory.
// Each warp has 32 of the pixels, and each of its threads one filter.
namespace stoker::cuda {
namespace {

constexpr int warp = 32;

using Patches = float[largest_thin_filter][block_threads];

struct Thin {
  kernels::Sliding sliding;
  const float* x;
  std::int64_t pixels;
  int filter_count;
  int filter_size;

  explicit Thin(const kernels::ConvolutionJob& job)
      : sliding(job.window, job.x_shape),
        x(job.x),
        pixels(job.y_shape.count() / job.filter_count()),
        filter_count(static_cast<int>(job.filter_count())),
        filter_size(static_cast<int>(job.filter_size())) {}

  dim3 blocks() const {
    return {blocks_for(pixels, block_threads, INT32_MAX), blocks_for(filter_count, warp)};
  }

  __device__ static int filter() { return blockIdx.y * warp + threadIdx.x % warp; }
  /// The warp's first pixel, within the block and among all.
  __device__ static int first_slot() { return threadIdx.x / warp * warp; }
  __device__ static std::int64_t first_pixel() {
    return std::int64_t{blockIdx.x} * block_threads + first_slot();
  }

  /// Each thread fetches one pixel's patch, for its own warp.
  __device__ void fetch(Patches& patches) const {
    const unsigned number = blockIdx.x * block_threads + threadIdx.x;
    const Pixel pixel(number, sliding.rows.places, sliding.columns.places);
    const float* image = x + pixel.image * sliding.input_size();
    const int left = sliding.columns.start(pixel.x) * sliding.channels;
    const int width = sliding.columns.slide.size * sliding.channels;
    const int line = sliding.input_at(1, 0);
    int row = sliding.rows.start(pixel.y);
    int at = left;
#pragma unroll 9
    for (int k = 0; k < filter_size; ++k) {
      const bool inside =
          number < pixels && row >= 0 && row < sliding.rows.length && at >= 0 && at < line;
      patches[k][threadIdx.x] = inside ? __ldg(image + row * line + at) : 0;
      row += at + 1 == left + width ? 1 : 0;
      at = at + 1 == left + width ? left : at + 1;
    }
    __syncwarp();
  }
};

__global__ void forward_kernel(Thin job, const float* filters, float* y) {
  __shared__ Patches patches alignas(16);
  job.fetch(patches);
  if (Thin::filter() >= job.filter_count) return;
  float sums[warp]{};
#pragma unroll 3
  for (int k = 0; k < job.filter_size; ++k) {
    const float weight = __ldg(filters + Thin::filter() * job.filter_size + k);
#pragma unroll
    for (int i = 0; i < warp; ++i) sums[i] += weight * patches[k][Thin::first_slot() + i];
  }
  float* column = y + Thin::first_pixel() * job.filter_count + Thin::filter();
#pragma unroll
  for (int i = 0; i < warp; ++i) {
    if (Thin::first_pixel() + i < job.pixels) column[i * job.filter_count] = sums[i];
  }
}

/// Leaves each block's share of the gradient in `partials`, as [block][filter][weight].
__global__ void filter_grad_kernel(Thin job, const float* dy, float* partials) {
  __shared__ Patches patches alignas(16);
  const float* column = dy + Thin::first_pixel() * job.filter_count + Thin::filter();
  float gradients[warp];
#pragma unroll
  for (int i = 0; i < warp; ++i) {
    const bool exists = Thin::first_pixel() + i < job.pixels && Thin::filter() < job.filter_count;
    gradients[i] = exists ? __ldg(column + i * job.filter_count) : 0;
  }
  job.fetch(patches);
  for (int k = 0; k < job.filter_size; ++k) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < warp; ++i) sum += gradients[i] * patches[k][Thin::first_slot() + i];
    __syncwarp();
    patches[k][threadIdx.x] = sum;  // The warp has finished with these slots.
  }
  __syncthreads();
  if (Thin::filter() >= job.filter_count) return;
  for (int k = threadIdx.x / warp; k < job.filter_size; k += block_threads / warp) {
    float total = 0;
    for (int slot = threadIdx.x % warp; slot < block_threads; slot += warp)
      total += patches[k][slot];
    partials[(std::int64_t{blockIdx.x} * job.filter_count + Thin::filter()) * job.filter_size + k] =
        total;
  }
}

}  // namespace

void convolve_thin_filters(const kernels::ConvolutionJob& job, const Launch& launch) {
  const Thin thin(job);
  if (job.pass == kernels::ConvolutionPass::Forward) {
    start(launch, {thin.blocks()}, forward_kernel, thin, job.filters, job.result);
    return;
  }
  const auto weights = job.filter_count() * job.filter_size();
  auto* partials = launch.scratch<float>(thin.blocks().x * weights);
  start(launch, {thin.blocks()}, filter_grad_kernel, thin, job.y, partials);
  sum_parts(launch, partials, {1, thin.blocks().x, weights}, job.result);
}

}  // namespace stoker::cuda
