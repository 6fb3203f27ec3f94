#include <stoker/device/cpu/convolution.h>
#include <stoker/device/cpu/dnnl.h>
#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/lanes.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/internal/plan_cache.h>

#include <algorithm>
#include <bit>

namespace stoker::cpu {
namespace {

using namespace kernels::winograd;

/// The tiles that are transformed, multiplied and transformed back while they are in cache. It is a
/// multiple of oneDNN's six rows, and no power of two, which would put all planes in one cache set.
constexpr std::int64_t block_tiles = 30;

/// For each plane, [m, k] times [k, n]. To `accumulate`, the first is stored as [k, m], and the
/// product is added to the result.
struct PlaneProducts : DnnlKernel {
  PlaneProducts(std::int64_t m, std::int64_t k, std::int64_t n, bool accumulate) {
    const SingleThreaded single_threaded;
    const auto left = describe({planes, m, k}, accumulate ? DnnlFormat::acb : DnnlFormat::abc);
    const auto right = describe({planes, k, n}, DnnlFormat::abc);
    const auto result = describe({planes, m, n}, DnnlFormat::abc);
    dnnl::post_ops afterwards;
    if (accumulate) afterwards.append_sum();
    auto attributes = dnnl_attributes();
    attributes.set_post_ops(afterwards);
#if DNNL_VERSION_MAJOR >= 3
    const dnnl::matmul::primitive_desc plan(dnnl_engine(), left, right, result, attributes);
#else
    const dnnl::matmul::primitive_desc plan({left, right, result}, attributes, dnnl_engine());
#endif
    DnnlKernel::operator=({plan, {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST}});
  }

  static auto get(std::int64_t m, std::int64_t k, std::int64_t n, bool accumulate) {
    static auto& plans = *new PlanCache<std::array<std::int64_t, 4>, PlaneProducts>;
    return plans.get({m, k, n, accumulate}, m, k, n, accumulate);
  }
};

/// The planes of one block of tiles: [plane][tile][channel].
class Block {
 public:
  explicit Block(int channels) : channels_(channels), data_(planes * block_tiles * channels) {}

  float* data() const { return data_.data(); }

  /// Calls `visit(square_of(tile), channel, fibre, zero)` for all of the block numbered `block`.
  template <class SquareOf, class Visit>
  void for_each_fibre(std::int64_t block, const SquareOf& square_of, const Visit& visit) const {
    with_lanes([=, data = data(), channels = channels_](auto width) {
      for (std::int64_t i = 0; i < block_tiles; ++i) {
        const Square square = square_of(block * block_tiles + i);
        for_each_lanes(width, channels, [&](std::int64_t c, auto zero) {
          visit(square, c, Fibre{data + i * channels + c, block_tiles * channels}, zero);
        });
      }
    });
  }

  void read_input(const Tiling& tiling, std::int64_t block, const float* x) const {
    for_each_fibre(
        block, [&](auto tile) { return tiling.input(tile); },
        [x]<class T>(auto& square, auto c, Fibre f, T) { from_input<T>(square, x + c, f); });
  }

 private:
  int channels_;
  Scratch<float> data_;
};

void apply_filters(const kernels::ConvolutionJob& job) {
  const Tiling tiling = job.tiling();
  const std::int64_t pairs = std::int64_t{tiling.inputs()} * tiling.outputs();
  const Scratch<float> filters(planes * pairs);
  parallel_ranges(tiling.inputs(), rows_per_task(std::int64_t{planes} * tiling.outputs()),
                  [&](auto begin, auto end) {
                    with_lanes([=, from = job.filters, to = filters.data()](auto width) {
                      for (auto i = begin; i < end; ++i) {
                        for_each_lanes(width, tiling.outputs(), [&]<class T>(std::int64_t o, T) {
                          tiling.from_filter<T>(from, static_cast<int>(i), static_cast<int>(o),
                                                {to + i * tiling.outputs() + o, pairs});
                        });
                      }
                    });
                  });
  const auto products = PlaneProducts::get(block_tiles, tiling.inputs(), tiling.outputs(), false);
  parallel_ranges(ceil_div(tiling.count(), block_tiles), 2, [&](auto begin, auto end) {
    const Block input(tiling.inputs());
    const Block output(tiling.outputs());
    for (auto block = begin; block < end; ++block) {
      input.read_input(tiling, block, job.source());
      products->run(input.data(), filters.data(), output.data());
      output.for_each_fibre(
          block, [&](auto tile) { return tiling.output(tile); },
          [y = job.result]<class T>(auto& square, auto c, Fibre f, T) {
            to_output<T>(f, square, y + c);
          });
    }
  });
}

/// The filters' gradient over some of the blocks.
void filter_gradient(const kernels::ConvolutionJob& job, std::int64_t first_block,
                     std::int64_t end_block, float* gradient) {
  const Tiling tiling = job.tiling();
  const std::int64_t pairs = std::int64_t{tiling.inputs()} * tiling.outputs();
  const auto products = PlaneProducts::get(tiling.outputs(), block_tiles, tiling.inputs(), true);
  const Block input(tiling.inputs());
  const Block output(tiling.outputs());
  const Scratch<float> sums(planes * pairs);
  std::fill_n(sums.data(), planes * pairs, 0.0F);
  for (auto block = first_block; block < end_block; ++block) {
    input.read_input(tiling, block, job.x);
    output.for_each_fibre(
        block, [&](auto tile) { return tiling.output(tile); },
        [dy = job.y]<class T>(auto& square, auto c, Fibre f, T) {
          from_output_gradient<T>(square, dy + c, f);
        });
    products->run(output.data(), input.data(), sums.data());
  }
  with_lanes([=, data = sums.data()](auto width) {
    for (int o = 0; o < tiling.outputs(); ++o) {
      for_each_lanes(width, tiling.inputs(), [&]<class T>(std::int64_t i, T) {
        const Fibre fibre{data + std::int64_t{o} * tiling.inputs() + i, pairs};
        tiling.to_filter_gradient<T>(fibre, static_cast<int>(i), o, gradient);
      });
    }
  });
}

void sum_filter_gradients(const kernels::ConvolutionJob& job) {
  const auto blocks = ceil_div(job.tiling().count(), block_tiles);
  // A power of two shares out evenly, and each slice should be long enough to pay for its sums.
  const auto slices = static_cast<std::int64_t>(
      std::bit_floor<std::uint64_t>(std::clamp<std::int64_t>(blocks / 4, 2, 32)));
  const auto weights = job.filter_count() * job.filter_size();
  const Scratch<float> partials(slices * weights);
  parallel_for(slices, [&](std::int64_t i) {
    filter_gradient(job, i * blocks / slices, (i + 1) * blocks / slices, &partials[i * weights]);
  });
  sum_rows(partials.data(), slices, weights, job.result);
}

}  // namespace

void convolve_by_winograd(const kernels::ConvolutionJob& job) {
  job.pass == kernels::ConvolutionPass::FilterGrad ? sum_filter_gradients(job) : apply_filters(job);
}

}  // namespace stoker::cpu
