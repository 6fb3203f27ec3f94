#include <stoker/device/cuda/context.h>
#include <stoker/device/cuda/convolution.h>

namespace stoker::cuda {
namespace {

using kernels::ConvolutionPass;

using Method = void (*)(const kernels::ConvolutionJob&, const Launch&);

/// By shapes alone. The repeatable filter gradients that cuDNN offers sum over all pixels in a few
/// blocks, and its float32 kernels transpose the images there and back.
Method method_for(const kernels::ConvolutionJob& job) {
  constexpr std::int64_t most_scratch_floats = 64 << 20;
  const auto pixels = job.y_shape.count() / job.filter_count();
  const bool is_filter_grad = job.pass == ConvolutionPass::FilterGrad;
  const bool tensor_cores_win = job.precision != Precision::Float32 && !is_filter_grad;
  if (job.suits_winograd() && !tensor_cores_win &&
      3 * (job.x_shape.count() + job.y_shape.count()) <= most_scratch_floats) {
    return convolve_by_winograd;
  }
  if (job.pass != ConvolutionPass::InputGrad && job.filter_size() <= largest_thin_filter) {
    return convolve_thin_filters;
  }
  return is_filter_grad && pixels >= 1024 && pixels * job.filter_size() <= most_scratch_floats
             ? multiply_patches
             : convolve_with_cudnn;
}

void convolve(const kernels::ConvolutionJob& job, const Launch& launch) {
  method_for(job)(job, launch);
}

}  // namespace

bool uses_cudnn(const Primitive& primitive, const Call& call) {
  return std::visit(
      [&]<class Op>(const Op& op) {
        if constexpr (std::is_constructible_v<kernels::ConvolutionJob, Op, Call>) {
          return method_for({op, call}) == convolve_with_cudnn;
        }
        return false;
      },
      primitive);
}

void sum_parts(const Launch& launch, const float* partials, const Shape& shape, float* result) {
  launch.run_part(primitive::Reduce{primitive::ReduceOp::Sum, 1},
                  {{partials, Layout::contiguous(DType::Float32, shape).permuted({0, 2, 1})}},
                  {result, Layout::contiguous(DType::Float32, {shape[0], shape[2]})});
}

void LongProduct::run(const Launch& launch, const float* a, const float* b, float* result) const {
  const auto matrices = [&](std::int64_t rows, std::int64_t columns) {
    return Layout::contiguous(DType::Float32, {groups * parts, rows, columns});
  };
  auto* partials = launch.scratch<float>(groups * parts * m * n);
  launch.run_part(primitive::MatMul{.precision = precision},
                  {{a, matrices(length, m).permuted({0, 2, 1})}, {b, matrices(length, n)}},
                  {partials, matrices(m, n)});
  sum_parts(launch, partials, {groups, parts, m * n}, result);
}

template <>
void run(const primitive::Convolution& op, const Launch& launch) {
  convolve({op, launch}, launch);
}

template <>
void run(const primitive::ConvolutionInputGrad& op, const Launch& launch) {
  convolve({op, launch}, launch);
}

template <>
void run(const primitive::ConvolutionFilterGrad& op, const Launch& launch) {
  convolve({op, launch}, launch);
}

}  // namespace stoker::cuda
