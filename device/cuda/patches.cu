#include <stoker/device/cuda/channels.cuh>
#include <stoker/device/cuda/convolution.h>

namespace stoker::cuda {
namespace {

/// Each block keeps its filters in shared memory, as [weight][filter].
template <int Width>
__global__ void thin_filters_kernel(kernels::Sliding sliding, unsigned rows, int filter_count,
                                    int filter_size, const float* x, const float* filters,
                                    float* y) {
  __shared__ Pack<Width> shared[largest_thin_filter][32];
  const int filter = ChannelGrid::channel(Width);
  for (int i = threadIdx.y; i < filter_size && filter < filter_count; i += blockDim.y) {
    for (int k = 0; k < Width; ++k)
      shared[i][threadIdx.x][k] = filters[(filter + k) * filter_size + i];
  }
  __syncthreads();
  if (filter >= filter_count) return;
  for (auto row = ChannelGrid::first_row(); row < rows; row += ChannelGrid::row_step()) {
    const Pixel pixel(row, sliding.rows.places, sliding.columns.places);
    const float* image = x + pixel.image * sliding.input_size();
    const auto ys = sliding.rows.pixels_under(pixel.y);
    const auto xs = sliding.columns.pixels_under(pixel.x);
    const int run = (xs.end - xs.begin) * sliding.channels;
    Pack<Width> sums{};
    for (int line = ys.begin; line < ys.end; ++line) {
      const int offset = sliding.input_at(line, xs.begin);
      const int first = sliding.place_of(pixel.y, pixel.x, line, xs.begin) * sliding.channels;
#pragma unroll 3
      for (int i = 0; i < run; ++i) {
        const auto weights = shared[first + i][threadIdx.x];
        for (int k = 0; k < Width; ++k) sums[k] += image[offset + i] * weights[k];
      }
    }
    sums.store(y + std::int64_t{row} * filter_count + filter);
  }
}

}  // namespace

void apply_thin_filters(const kernels::ConvolutionJob& job, const Launch& launch) {
  const auto rows = job.y_shape.count() / job.filter_count();
  visit_width(launch, job.filter_count(), [&](auto width) {
    const ChannelGrid grid(rows, job.filter_count(), width);
    thin_filters_kernel<width><<<grid.blocks, grid.threads, 0, launch.stream>>>(
        {job.window, job.x_shape}, rows, job.filter_count(), job.filter_size(), job.x, job.filters,
        job.result);
  });
}

void multiply_patches(const kernels::ConvolutionJob& job, const Launch& launch) {
  const kernels::Sliding sliding(job.window, job.x_shape);
  const auto pixels = job.y_shape[1] * job.y_shape[2];
  const auto size = static_cast<unsigned>(job.filter_size());
  const float* x = job.x;
  auto* patches = launch.scratch<float>(job.images() * pixels * size);
  for_each(launch, job.images() * pixels * size, [=] __device__(unsigned i) {
    const Pixel pixel(i / size, sliding.rows.places, sliding.columns.places);
    const unsigned place = i % size / sliding.channels;
    const int row = sliding.rows.start(pixel.y) + place / sliding.columns.slide.size;
    const int column = sliding.columns.start(pixel.x) + place % sliding.columns.slide.size;
    const bool inside =
        row >= 0 && row < sliding.rows.length && column >= 0 && column < sliding.columns.length;
    patches[i] = inside ? x[pixel.image * sliding.input_size() + sliding.input_at(row, column) +
                            i % sliding.channels]
                        : 0;
  });
  // Parts of whole images, as short as they can be while their results stay small beside them.
  auto images = std::min(job.images(), ceil_div(std::max<std::int64_t>(size, 512), pixels));
  while (job.images() % images != 0) ++images;
  LongProduct{1, job.images() / images, images * pixels, job.filter_count(), size}.run(
      launch, job.y, patches, job.result);
}

}  // namespace stoker::cuda
