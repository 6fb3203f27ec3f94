#pragma once

#include <stoker/device/internal/call.h>
#include <stoker/device/kernels/winograd.h>

#include <cstdint>

namespace stoker::kernels {

enum class ConvolutionPass : std::uint8_t { Forward, InputGrad, FilterGrad };

/// The operands of any of the three convolution primitives, named as in the forward pass.
/// The one that the pass writes is also `result`.
struct ConvolutionJob {
  ConvolutionPass pass;
  primitive::Window window;
  Precision precision;
  const float* x;
  const float* filters;
  const float* y;
  float* result;
  Shape x_shape;
  Shape y_shape;

  ConvolutionJob(const primitive::Convolution& op, const Call& call)
      : pass(ConvolutionPass::Forward),
        window(op.window),
        precision(op.precision),
        x(call.input(0)),
        filters(call.input(1)),
        y(call.output(0)),
        result(call.output(0)),
        x_shape(call.input_shape(0)),
        y_shape(call.output_shape(0)) {}
  ConvolutionJob(const primitive::ConvolutionInputGrad& op, const Call& call)
      : pass(ConvolutionPass::InputGrad),
        window(op.window),
        precision(op.precision),
        x(call.output(0)),
        filters(call.input(1)),
        y(call.input(0)),
        result(call.output(0)),
        x_shape(call.output_shape(0)),
        y_shape(call.input_shape(0)) {}
  ConvolutionJob(const primitive::ConvolutionFilterGrad& op, const Call& call)
      : pass(ConvolutionPass::FilterGrad),
        window(op.window),
        precision(op.precision),
        x(call.input(1)),
        filters(call.output(0)),
        y(call.input(0)),
        result(call.output(0)),
        x_shape(call.input_shape(1)),
        y_shape(call.input_shape(0)) {}

  std::int64_t images() const { return x_shape[0]; }
  /// The elements of one image, and of one filter.
  std::int64_t x_size() const { return x_shape.count() / images(); }
  std::int64_t y_size() const { return y_shape.count() / images(); }
  std::int64_t filter_size() const {
    return x_shape[3] * window.vertical.size * window.horizontal.size;
  }
  std::int64_t filter_count() const { return y_shape[3]; }

  bool suits_winograd() const { return winograd::Tiling::suits(window, x_shape, y_shape); }
  /// An input gradient is itself a convolution, from `y` to `x`.
  const float* source() const { return pass == ConvolutionPass::InputGrad ? y : x; }
  winograd::Tiling tiling() const {
    return pass == ConvolutionPass::InputGrad ? winograd::Tiling(window, y_shape, x_shape, true)
                                              : winograd::Tiling(window, x_shape, y_shape, false);
  }

  /// Tells apart the jobs that a library plans differently.
  std::array<std::int64_t, 12> key(std::int64_t image_count) const {
    const auto& [v, h] = window;
    return {static_cast<int>(pass),
            v.size,
            v.stride,
            v.padding,
            h.size,
            h.stride,
            h.padding,
            image_count,
            x_shape[1],
            x_shape[2],
            x_shape[3],
            y_shape[3]};
  }
};

}  // namespace stoker::kernels
