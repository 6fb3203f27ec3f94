#include <stoker/device/cpu/dnnl_convolution.h>
#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/parallel.h>

#include <algorithm>

namespace stoker::cpu {
namespace {

/// The three tensors of a convolution. A pass writes one of them.
struct Operands {
  primitive::Window window;
  const float* x;
  const float* y;
  Shape x_shape;
  Shape y_shape;

  std::int64_t images() const { return x_shape[0]; }
  std::int64_t x_size() const { return x_shape.count() / images(); }
  std::int64_t y_size() const { return y_shape.count() / images(); }
  std::int64_t filter_count() const {
    return y_shape[3] * window.vertical.size * window.horizontal.size * x_shape[3];
  }

  auto plan(ConvolutionPass pass, std::int64_t count) const {
    Shape slice = x_shape;
    slice[0] = count;
    return DnnlConvolution::get(pass, window, slice, y_shape[3]);
  }
};

/// Calls `part(plan, first image, images in each slice, slices)` for the slices of `size` images,
/// and again for a shorter last one, whose plan may pack filters differently.
template <class Part>
void split_images(const Operands& job, ConvolutionPass pass, std::int64_t size, const Part& part) {
  const auto rest = job.images() % size;
  if (job.images() >= size) part(*job.plan(pass, size), 0, size, job.images() / size);
  if (rest > 0) part(*job.plan(pass, rest), job.images() - rest, rest, 1);
}

void apply_filters(const Operands& job, ConvolutionPass pass, const float* filters) {
  // A slice should be worth a task, and small images should share a pass over large filters.
  const auto size = std::max(ceil_div(4 * task_elements, job.x_size() + job.y_size()),
                             std::min<std::int64_t>(job.filter_count() / job.y_size(), 4));
  split_images(job, pass, size, [&](const auto& plan, auto first, auto images, auto slices) {
    const Scratch<float> packed(plan.packed_count());
    plan.pack(filters, packed.data());
    parallel_for(slices, [&](std::int64_t slice) {
      const auto image = first + slice * images;
      plan.run(job.x + image * job.x_size(), packed.data(), job.y + image * job.y_size());
    });
  });
}

/// Adds `rows` arrays of `count` floats into the first.
void sum_rows(float* data, std::int64_t rows, std::int64_t count) {
  parallel_ranges(count, rows_per_task(rows) * 4, [&](auto begin, auto end) {
    for (std::int64_t row = 1; row < rows; ++row) {
      for (auto i = begin; i < end; ++i) data[i] += data[row * count + i];
    }
  });
}

}  // namespace

template <>
void run(const primitive::Convolution& op, const Call& call) {
  apply_filters(
      {op.window, call.input(0), call.output(0), call.input_shape(0), call.output_shape(0)},
      ConvolutionPass::Forward, call.input(1));
}

template <>
void run(const primitive::ConvolutionInputGrad& op, const Call& call) {
  apply_filters(
      {op.window, call.output(0), call.input(0), call.output_shape(0), call.input_shape(0)},
      ConvolutionPass::InputGrad, call.input(1));
}

template <>
void run(const primitive::ConvolutionFilterGrad& op, const Call& call) {
  const Operands job{op.window, call.input(1), call.input(0), call.input_shape(1),
                     call.input_shape(0)};
  // Each slice writes a whole gradient, so large filters get few slices.
  const auto count = job.filter_count();
  const auto wanted = std::clamp<std::int64_t>(job.y_shape.count() / count, 2, 32);
  const Scratch<float> parts(2 * count);
  std::int64_t part_count = 0;
  split_images(job, ConvolutionPass::FilterGrad, ceil_div(job.images(), wanted),
               [&](const auto& plan, auto first, auto images, auto slices) {
                 const auto packed = plan.packed_count();
                 const Scratch<float> partials(slices * packed);
                 parallel_for(slices, [&](std::int64_t slice) {
                   const auto image = first + slice * images;
                   plan.run(job.x + image * job.x_size(), &partials[slice * packed],
                            job.y + image * job.y_size());
                 });
                 sum_rows(partials.data(), slices, packed);
                 plan.unpack(partials.data(), &parts[part_count++ * count]);
               });
  sum_rows(parts.data(), part_count, count);
  std::copy_n(parts.data(), count, call.output(0));
}

}  // namespace stoker::cpu
