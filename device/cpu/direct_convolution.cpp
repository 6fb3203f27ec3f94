#include <stoker/device/cpu/convolution.h>
#include <stoker/device/cpu/dnnl.h>
#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/cpu/runs.h>
#include <stoker/device/internal/plan_cache.h>

#include <algorithm>

namespace stoker::cpu {
namespace {

using kernels::ConvolutionJob;
using kernels::ConvolutionPass;

/// oneDNN 2 and 3 take the same arguments in different arrangements.
template <class Pass, class... Arguments>
Pass::primitive_desc plan(const dnnl::convolution_forward::primitive_desc& forward,
                          const Arguments&... arguments) {
  constexpr bool is_forward = std::is_same_v<Pass, dnnl::convolution_forward>;
#if DNNL_VERSION_MAJOR >= 3
  if constexpr (is_forward) return {dnnl_engine(), arguments..., dnnl_attributes()};
  if constexpr (!is_forward) return {dnnl_engine(), arguments..., forward, dnnl_attributes()};
#else
  if constexpr (is_forward) return {{arguments...}, dnnl_attributes(), dnnl_engine()};
  if constexpr (!is_forward) return {{arguments...}, dnnl_attributes(), dnnl_engine(), forward};
#endif
}

/// A job's pass on a fixed number of images, with filters packed as oneDNN likes them.
class Slice {
 public:
  Slice(const ConvolutionJob& job, std::int64_t images) {
    const auto& [v, h] = job.window;
    const auto describe_images = [&](const Shape& shape) {
      return describe({images, shape[3], shape[1], shape[2]}, DnnlFormat::nhwc);
    };
    const dnnl::memory::dims filter_sizes{job.filter_count(), job.x_shape[3], v.size, h.size};
    const dnnl::memory::dims strides{v.stride, h.stride};
    const dnnl::memory::dims padding{v.padding, h.padding};
    const auto x = describe_images(job.x_shape);
    const auto y = describe_images(job.y_shape);
    const auto any = describe(filter_sizes, DnnlFormat::any);
    constexpr auto direct = dnnl::algorithm::convolution_direct;
    plain_ = describe(filter_sizes, DnnlFormat::ohwi);

    const SingleThreaded single_threaded;
    const auto forward = plan<dnnl::convolution_forward>(
        {}, dnnl::prop_kind::forward_training, direct, x, any, y, strides, padding, padding);
    if (job.pass == ConvolutionPass::Forward) {
      kernel_ = {forward, {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST}};
    } else if (job.pass == ConvolutionPass::InputGrad) {
      kernel_ = {plan<dnnl::convolution_backward_data>(forward, direct, x, any, y, strides, padding,
                                                       padding),
                 {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST}};
    } else {
      kernel_ = {plan<dnnl::convolution_backward_weights>(forward, direct, x, any, y, strides,
                                                          padding, padding),
                 {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST}};
    }
  }

  std::int64_t packed_count() const {
    return static_cast<std::int64_t>(kernel_.description(1).get_size() / sizeof(float));
  }
  void pack(const float* filters, float* packed) const {
    reorder(wrap(plain_, filters), wrap(kernel_.description(1), packed));
  }
  void unpack(const float* packed, float* filters) const {
    reorder(wrap(kernel_.description(1), packed), wrap(plain_, filters));
  }
  void run(const ConvolutionJob& job, std::int64_t first_image, const float* packed) const {
    kernel_.run(job.x + first_image * job.x_size(), packed, job.y + first_image * job.y_size());
  }

 private:
  static void reorder(dnnl::memory from, dnnl::memory to) {
    const SingleThreaded single_threaded;
    dnnl::stream stream(dnnl_engine());
    dnnl::reorder(from, to).execute(stream, from, to);
    stream.wait();
  }

  DnnlKernel kernel_;
  DnnlDescription plain_;
};

/// Calls `part(slice, first image, images in each slice, slices)` for the slices of `size` images,
/// and again for a shorter last one, which may pack filters differently.
template <class Part>
void split_images(const ConvolutionJob& job, std::int64_t size, const Part& part) {
  static auto& slices = *new PlanCache<decltype(job.key(0)), Slice>;
  const auto rest = job.images() % size;
  if (job.images() >= size)
    part(*slices.get(job.key(size), job, size), 0, size, job.images() / size);
  if (rest > 0) part(*slices.get(job.key(rest), job, rest), job.images() - rest, rest, 1);
}

void apply_filters(const ConvolutionJob& job) {
  // A slice should be worth a task, and small images should share a pass over large filters.
  const auto weights = job.filter_count() * job.filter_size();
  const auto size = std::max(ceil_div(4 * task_elements, job.x_size() + job.y_size()),
                             std::min<std::int64_t>(weights / job.y_size(), 4));
  // A short last slice would run alone, so the size gives way to a divisor if there is one near.
  auto even = size;
  while (even < 2 * size && job.images() % even != 0) ++even;
  split_images(job, job.images() % even == 0 ? even : size,
               [&](const Slice& slice, auto first, auto images, auto slices) {
                 const Scratch<float> packed(slice.packed_count());
                 slice.pack(job.filters, packed.data());
                 parallel_for(slices, [&](std::int64_t i) {
                   slice.run(job, first + i * images, packed.data());
                 });
               });
}

void sum_filter_gradients(const ConvolutionJob& job) {
  // Each slice writes a whole gradient, so large filters get few slices.
  const auto weights = job.filter_count() * job.filter_size();
  const auto wanted = std::clamp<std::int64_t>(job.y_shape.count() / weights, 2, 32);
  const Scratch<float> parts(2 * weights);
  std::int64_t part_count = 0;
  split_images(job, ceil_div(job.images(), wanted),
               [&](const Slice& slice, auto first, auto images, auto slices) {
                 const auto packed = slice.packed_count();
                 const Scratch<float> partials(slices * packed);
                 parallel_for(slices, [&](std::int64_t i) {
                   slice.run(job, first + i * images, &partials[i * packed]);
                 });
                 sum_rows(partials.data(), slices, packed, partials.data());
                 slice.unpack(partials.data(), &parts[part_count++ * weights]);
               });
  sum_rows(parts.data(), part_count, weights, job.result);
}

/// Picks out the pixels that a strided 1x1 filter sees. oneDNN 2.6 would do the same, but on AVX2
/// it overruns its scratch memory when there are few channels.
void sum_strided_point_gradients(const ConvolutionJob& job) {
  ConvolutionJob dense = job;
  dense.window = {};
  dense.x_shape = {job.images(), job.y_shape[1], job.y_shape[2], job.x_shape[3]};
  Layout seen = Layout::contiguous(DType::Float32, job.x_shape);
  seen.shape = dense.x_shape;
  seen.strides[1] *= job.window.vertical.stride;
  seen.strides[2] *= job.window.horizontal.stride;
  const kernels::Strided strided(seen);
  const Scratch<float> pixels(seen.count());
  parallel_ranges(seen.count(), task_elements, [&](auto begin, auto end) {
    load_runs(job.x, strided, begin, end - begin, &pixels[begin]);
  });
  dense.x = pixels.data();
  sum_filter_gradients(dense);
}

}  // namespace

void convolve_directly(const ConvolutionJob& job) {
  const auto& [v, h] = job.window;
  if (job.pass != ConvolutionPass::FilterGrad) {
    apply_filters(job);
  } else if (v.size * h.size == 1 && v.padding + h.padding == 0 && v.stride * h.stride > 1) {
    sum_strided_point_gradients(job);
  } else {
    sum_filter_gradients(job);
  }
}

}  // namespace stoker::cpu
