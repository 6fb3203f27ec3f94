#pragma once

#include <stoker/device/cuda/grid.cuh>
#include <stoker/device/kernels/pooling.h>

#include <bit>

/// Kernels over rows of channels. A thread keeps to `Width` neighbouring channels, which it moves
/// in one access, and walks down the rows.
namespace stoker::cuda {

struct ChannelGrid : Grid {
  ChannelGrid(std::int64_t rows, std::int64_t channels, int width, int most_row_blocks = 1024) {
    const auto across = std::bit_ceil(blocks_for(channels, width, 32));
    threads = {across, block_threads / across};
    blocks = {blocks_for(rows, threads.y, most_row_blocks), blocks_for(channels, across * width)};
  }

  __device__ static int channel(int width) {
    return (blockIdx.y * blockDim.x + threadIdx.x) * width;
  }
  __device__ static unsigned first_row() { return blockIdx.x * blockDim.y + threadIdx.y; }
  __device__ static unsigned row_step() { return gridDim.x * blockDim.y; }
};

/// Calls `visitor` with the widest pack that the channels and the operands' addresses allow.
template <class Visitor>
void visit_width(const Launch& launch, std::int64_t channels, const Visitor& visitor) {
  bool wide = channels % 4 == 0;
  for (int i = 0; i < launch.input_count(); ++i) wide &= alignment_of(launch.input(i)) >= 16;
  for (int i = 0; i < launch.output_count(); ++i) wide &= alignment_of(launch.output(i)) >= 16;
  wide ? visitor(std::integral_constant<int, 4>{}) : visitor(std::integral_constant<int, 1>{});
}

/// The row numbered `row` among images of `height` x `width`.
struct Pixel {
  unsigned image;
  int y;
  int x;

  __device__ Pixel(unsigned row, unsigned height, unsigned width)
      : image(row / width / height), y(row / width % height), x(row % width) {}
};

/// The gradient that a max pool sends back to one row of its input.
struct PoolGradient {
  kernels::Sliding sliding;
  const float* dy;
  const std::uint8_t* places;

  template <int Width>
  __device__ Pack<Width> at(unsigned row, int channel) const {
    const Pixel pixel(row, sliding.rows.length, sliding.columns.length);
    const auto ys = sliding.rows.places_over(pixel.y);
    const auto xs = sliding.columns.places_over(pixel.x);
    Pack<Width> total{};
    for (int y = ys.begin; y < ys.end; ++y) {
      for (int x = xs.begin; x < xs.end; ++x) {
        const auto i = pixel.image * sliding.output_size() + sliding.output_at(y, x) + channel;
        const auto gradient = Pack<Width>::load(dy + i);
        const auto place = Pack<Width, std::uint8_t>::load(places + i);
        const int here = sliding.place_of(y, x, pixel.y, pixel.x);
        for (int k = 0; k < Width; ++k) total[k] += place[k] == here ? gradient[k] : 0;
      }
    }
    return total;
  }
};

}  // namespace stoker::cuda
