#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/lanes.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/cpu/pool.h>
#include <stoker/device/kernels/batch_norm.h>
#include <stoker/device/kernels/map_formulas.h>

#include <vector>

namespace stoker::cpu {
namespace {

using kernels::Line;

/// Rows that are walked together, so that a channel's values stay in registers across them.
constexpr std::int64_t block_rows = 16;

/// Calls `visit(first element, end, channel, zero)` for each group of lanes in each block of rows.
/// The group's elements are `channels` apart.
template <class Visit>
void for_each_column(std::int64_t first_row, std::int64_t end_row, std::int64_t channels,
                     const Visit& visit) {
  with_lanes([=](auto width) {
    for (auto row = first_row; row < end_row; row += block_rows) {
      const auto end = std::min(end_row, row + block_rows) * channels;
      for_each_lanes(width, channels,
                     [&](std::int64_t c, auto zero) { visit(row * channels + c, end, c, zero); });
    }
  });
}

template <bool HasGradient>
void add_rows(const kernels::ChannelSums& job, const float* centres, std::int64_t first_row,
              std::int64_t end_row, float* sums, float* products) {
  for_each_column(first_row, end_row, job.channels, [=]<class T>(auto i, auto end, auto c, T zero) {
    const T centre = load<T>(centres + c);
    T sum = zero;
    T product = zero;
    for (; i < end; i += job.channels) {
      const T v = load<T>(job.x + i) - centre;
      const T u = HasGradient ? load<T>(job.dy + i) : v;
      sum += u;
      product += u * v;
    }
    store(sums + c, load<T>(sums + c) + sum);
    store(products + c, load<T>(products + c) + product);
  });
}

void sum_channels(const kernels::ChannelSums& job) {
  const auto grain = std::max<std::int64_t>(rows_per_task(job.channels), 64);
  const auto width = 2 * job.channels;
  const auto tasks = ceil_div(job.rows, grain);
  const Scratch<float> partials(tasks * width);
  std::vector<float> centres(job.channels);
  for (std::int64_t c = 0; c < job.channels; ++c) centres[c] = job.centre(c);
  parallel_ranges(job.rows, grain, [&](auto begin, auto end) {
    float* sums = &partials[begin / grain * width];
    std::fill_n(sums, width, 0.0F);
    (job.dy != nullptr ? add_rows<true> : add_rows<false>)(job, centres.data(), begin, end, sums,
                                                           sums + job.channels);
  });
  std::vector<double> totals(width);
  for (std::int64_t task = 0; task < tasks; ++task) {
    for (std::int64_t i = 0; i < width; ++i) totals[i] += partials[task * width + i];
  }
  for (std::int64_t c = 0; c < job.channels; ++c) {
    job.finish(c, centres[c], totals[c], totals[job.channels + c]);
  }
}

/// Every channel's `Line`, laid out for loading by lanes.
class Lines {
 public:
  template <class Weights>
  Lines(const Weights& weights, std::int64_t channels) : channels_(channels), data_(3 * channels) {
    for (std::int64_t c = 0; c < channels; ++c) {
      const Line<float> line = weights.line(c);
      data_[c] = line.centre;
      data_[channels + c] = line.slope;
      data_[2 * channels + c] = line.offset;
    }
  }

  /// y = finish(line(x), element, channel) on a range of rows.
  template <class Finish>
  void apply(const float* x, float* y, std::int64_t first_row, std::int64_t end_row,
             const Finish& finish) const {
    const auto channels = channels_;
    const float* data = data_.data();
    for_each_column(first_row, end_row, channels, [=]<class T>(auto i, auto end, auto c, T) {
      const Line<T> line{load<T>(data + c), load<T>(data + channels + c),
                         load<T>(data + 2 * channels + c)};
      for (; i < end; i += channels) store(y + i, finish(line(load<T>(x + i)), i, c));
    });
  }

 private:
  std::int64_t channels_;
  std::vector<float> data_;
};

constexpr auto unchanged = [](auto y, auto /*element*/, auto /*channel*/) { return y; };
constexpr auto rectified = [](auto y, auto /*element*/, auto /*channel*/) {
  return kernels::relu(y);
};

}  // namespace

template <>
void run(const primitive::Moments& op, const Call& call) {
  sum_channels({op, call});
}

template <>
void run(const primitive::BatchNormSums& op, const Call& call) {
  sum_channels({op, call});
}

template <>
void run(const primitive::BatchNorm& op, const Call& call) {
  const auto channels = call.input_shape(0).back();
  const Lines lines(kernels::NormWeights(op, call), channels);
  const auto rows = call.input_layout(0).count() / channels;
  parallel_ranges(rows, rows_per_task(channels), [&](auto begin, auto end) {
    op.relu ? lines.apply(call.input(0), call.output(0), begin, end, rectified)
            : lines.apply(call.input(0), call.output(0), begin, end, unchanged);
  });
}

template <>
void run(const primitive::BatchNormGrad& op, const Call& call) {
  const Shape& shape = call.input_shape(1);
  const auto channels = shape.back();
  const kernels::NormGradWeights weights(op, call);
  const Lines lines(weights, channels);
  std::vector<float> gains(channels);
  for (std::int64_t c = 0; c < channels; ++c) gains[c] = weights.gain(c);
  const float* gain = gains.data();
  const float* dy = call.input(0);
  const float* x = call.input(1);
  float* dx = call.output(0);

  if (!op.pool) {
    parallel_ranges(shape.count() / channels, rows_per_task(channels), [&](auto begin, auto end) {
      lines.apply(x, dx, begin, end, [=]<class T>(T line, auto i, auto c) {
        return line + load<T>(dy + i) * load<T>(gain + c);
      });
    });
    return;
  }
  // An image at a time, so that the pool's gradient lands in memory that is still in cache.
  const kernels::Sliding sliding(*op.pool, shape);
  const auto pixels = shape[1] * shape[2];
  parallel_ranges(shape[0], rows_per_task(sliding.input_size()), [&](auto begin, auto end) {
    for (auto image = begin; image < end; ++image) {
      const auto pooled = image * sliding.output_size();
      lines.apply(x, dx, image * pixels, (image + 1) * pixels, unchanged);
      add_pool_gradient(sliding, dy + pooled, call.input<std::uint8_t>(7) + pooled, gain,
                        dx + image * sliding.input_size());
    }
  });
}

}  // namespace stoker::cpu
