#include <stoker/device/cuda/convolution.h>
#include <stoker/device/cuda/grid.cuh>

namespace stoker::cuda {
namespace {

using namespace kernels::winograd;

/// Planes [plane][row][channel], with a thread for each row and channel.
struct Planes {
  float* data;
  unsigned rows;
  unsigned channels;

  Planes(const Launch& launch, std::int64_t row_count, int channel_count)
      : data(launch.scratch<float>(planes * row_count * channel_count)),
        rows(row_count),
        channels(channel_count) {}

  Launch::Array array() const {
    return {data, Layout::contiguous(DType::Float32, {planes, rows, channels})};
  }

  /// Runs `body(row, channel, fibre)`.
  template <class Body>
  void for_each_fibre(const Launch& launch, const Body& body) const {
    for_each(launch, std::int64_t{rows} * channels, Visit<Body>{*this, body});
  }

  template <class Body>
  struct Visit;
};

template <class Body>
struct Planes::Visit {
  Planes all;
  Body body;

  __device__ void operator()(unsigned i) const {
    body(i / all.channels, i % all.channels, Fibre{all.data + i, all.rows * all.channels});
  }
};

Planes transform_input(const Launch& launch, const Tiling& tiling, std::int64_t rows,
                       const float* x) {
  const Planes input(launch, rows, tiling.inputs());
  input.for_each_fibre(launch, [=] __device__(unsigned tile, unsigned c, Fibre fibre) {
    from_input<float>(tiling.input(tile), x + c, fibre);
  });
  return input;
}

void apply_filters(const kernels::ConvolutionJob& job, const Launch& launch) {
  const Tiling tiling = job.tiling();
  const float* weights = job.filters;
  float* y = job.result;
  const Planes filters(launch, tiling.inputs(), tiling.outputs());
  filters.for_each_fibre(launch, [=] __device__(int input, int output, Fibre fibre) {
    tiling.from_filter<float>(weights, input, output, fibre);
  });
  const Planes input = transform_input(launch, tiling, tiling.count(), job.source());
  const Planes output(launch, tiling.count(), tiling.outputs());
  launch.run_part(primitive::MatMul{}, {input.array(), filters.array()}, output.array());
  output.for_each_fibre(launch, [=] __device__(unsigned tile, unsigned c, Fibre fibre) {
    to_output<float>(fibre, tiling.output(tile), y + c);
  });
}

void sum_filter_gradients(const kernels::ConvolutionJob& job, const Launch& launch) {
  const Tiling tiling = job.tiling();
  const float* dy = job.y;
  float* gradient = job.result;
  // Enough parts to fill the GPU, of at least 128 tiles each.
  const auto wanted = ceil_div(32 * 1024, std::int64_t{tiling.inputs()} * tiling.outputs());
  const auto parts = std::min(wanted, ceil_div(tiling.count(), 128));
  const auto length = round_up(ceil_div(tiling.count(), parts), 8);

  const Planes input = transform_input(launch, tiling, parts * length, job.x);
  const Planes output(launch, parts * length, tiling.outputs());
  output.for_each_fibre(launch, [=] __device__(unsigned tile, unsigned c, Fibre fibre) {
    from_output_gradient<float>(tiling.output(tile), dy + c, fibre);
  });
  const Planes sums(launch, tiling.outputs(), tiling.inputs());
  LongProduct{planes, parts, length, tiling.outputs(), tiling.inputs()}.run(launch, output.data,
                                                                            input.data, sums.data);
  sums.for_each_fibre(launch, [=] __device__(int o, int i, Fibre fibre) {
    tiling.to_filter_gradient<float>(fibre, i, o, gradient);
  });
}

}  // namespace

void convolve_by_winograd(const kernels::ConvolutionJob& job, const Launch& launch) {
  if (job.pass == kernels::ConvolutionPass::FilterGrad) {
    sum_filter_gradients(job, launch);
  } else {
    apply_filters(job, launch);
  }
}

}  // namespace stoker::cuda
