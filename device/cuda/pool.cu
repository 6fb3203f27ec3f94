#include <stoker/device/cuda/channels.cuh>
#include <stoker/device/kernels/map_formulas.h>

namespace stoker::cuda {
namespace {

template <int Width>
__global__ void pool_kernel(kernels::Sliding sliding, unsigned rows, const float* x,
                            const float* direction, float* y, std::uint8_t* places) {
  const int c = ChannelGrid::channel(Width);
  if (c >= sliding.channels) return;
  Pack<Width> signs;
  for (int k = 0; k < Width; ++k) {
    signs[k] = direction ? kernels::formula<primitive::MapOp::Sign>(direction[c + k], 0, 0) : 1;
  }
  for (auto row = ChannelGrid::first_row(); row < rows; row += ChannelGrid::row_step()) {
    const Pixel pixel(row, sliding.rows.places, sliding.columns.places);
    const float* image = x + pixel.image * sliding.input_size() + c;
    kernels::Largest<float> largest[Width];
    bool first = true;
    sliding.for_each_pixel(pixel.y, pixel.x, [&](int offset, int place) {
      const auto values = Pack<Width>::load(image + offset);
      for (int k = 0; k < Width; ++k) {
        if (first) largest[k] = {values[k], static_cast<float>(place)};
        largest[k].offer(values[k], static_cast<float>(place), signs[k]);
      }
      first = false;
    });
    Pack<Width> values;
    Pack<Width, std::uint8_t> where;
    for (int k = 0; k < Width; ++k) {
      values[k] = largest[k].result();
      where[k] = static_cast<std::uint8_t>(largest[k].place);
    }
    const auto i = std::int64_t{row} * sliding.channels + c;
    values.store(y + i);
    where.store(places + i);
  }
}

template <int Width>
__global__ void pool_grad_kernel(PoolGradient gradient, unsigned rows, float* dx) {
  const int c = ChannelGrid::channel(Width);
  if (c >= gradient.sliding.channels) return;
  for (auto row = ChannelGrid::first_row(); row < rows; row += ChannelGrid::row_step()) {
    gradient.at<Width>(row, c).store(dx + std::int64_t{row} * gradient.sliding.channels + c);
  }
}

}  // namespace

template <>
void run(const primitive::MaxPool& op, const Launch& launch) {
  const kernels::Sliding sliding(op.window, launch.input_shape(0));
  const auto rows = launch.output_layout(0).count() / sliding.channels;
  visit_width(launch, sliding.channels, [&](auto width) {
    const ChannelGrid grid(rows, sliding.channels, width);
    start(launch, grid, pool_kernel<width>, sliding, rows, launch.input(0), launch.input(1),
          launch.output(0), launch.output<std::uint8_t>(1));
  });
}

template <>
void run(const primitive::MaxPoolGrad& op, const Launch& launch) {
  const kernels::Sliding sliding(op.window, launch.output_shape(0));
  const auto rows = launch.output_layout(0).count() / sliding.channels;
  visit_width(launch, sliding.channels, [&](auto width) {
    const ChannelGrid grid(rows, sliding.channels, width);
    start(launch, grid, pool_grad_kernel<width>,
          {sliding, launch.input(0), launch.input<std::uint8_t>(1)}, rows, launch.output(0));
  });
}

}  // namespace stoker::cuda
