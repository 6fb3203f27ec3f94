#include <stoker/tensor/autograd.h>
#include <stoker/tensor/convolution.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/internal/channels_last.h>
#include <stoker/tensor/precision.h>

namespace stoker {

using namespace detail;

namespace {

primitive::Window checked_window(std::string_view operation, const Tensor& images, Size2d size,
                                 const SlideOptions& options) {
  require_dtype(operation, images);
  if (images.rank() != 4 || images.count() == 0) {
    fail("{}: the input is {}, and must be N x C x H x W with no empty axis", operation,
         images.shape());
  }
  const primitive::Window window{{size.height, options.stride.height, options.padding.height},
                                 {size.width, options.stride.width, options.padding.width}};
  for (const auto& [slide, length] :
       {std::pair{window.vertical, images.size(2)}, {window.horizontal, images.size(3)}}) {
    if (slide.size < 1 || slide.stride < 1 || slide.padding < 0 ||
        std::max(slide.stride, slide.padding) > primitive::longest_slide ||
        slide.size > length + std::int64_t{2} * slide.padding) {
      fail("{}: a window of {} with stride {} and padding {} does not fit the images {}", operation,
           slide.size, slide.stride, slide.padding, images.shape());
    }
  }
  return window;
}

Shape result_shape(const Tensor& x, const primitive::Window& window, std::int64_t channels) {
  return {x.size(0), window.vertical.places(x.size(1)), window.horizontal.places(x.size(2)),
          channels};
}

/// The gradient for `target`, from a primitive with that one output.
Tensor gradient_for(const Tensor& target, const Primitive& primitive,
                    const std::vector<Tensor>& inputs) {
  if (!target.requires_grad()) return {};
  Tensor gradient = empty(target.shape(), DType::Float32, target.device());
  evaluate(primitive, inputs, {gradient});
  return gradient;
}

}  // namespace

Tensor conv2d(const Tensor& images, const Tensor& filters, const SlideOptions& options) {
  require_dtype("conv2d", filters);
  if (filters.rank() != 4 || filters.count() == 0 ||
      (images.rank() == 4 && filters.size(1) != images.size(1))) {
    fail("conv2d: the filters {} must be out x C x KH x KW, with the C of the images {}",
         filters.shape(), images.shape());
  }
  const Tensor w = to_channels_last(filters);
  const Size2d size(static_cast<int>(w.size(1)), static_cast<int>(w.size(2)));
  const auto window = checked_window("conv2d", images, size, options);
  const Tensor x = to_channels_last(images);
  const Tensor y = empty(result_shape(x, window, w.size(0)), DType::Float32, x.device());
  const Precision precision = current_precision();
  evaluate(primitive::Convolution{window, precision}, {x, w}, {y});
  return to_channels_first(with_gradient(y, {x, w}, [=](const Tensor& g) {
    const Tensor dy = g.contiguous();
    return std::vector{
        gradient_for(x, primitive::ConvolutionInputGrad{window, precision}, {dy, w}),
        gradient_for(w, primitive::ConvolutionFilterGrad{window, precision}, {dy, x})};
  }));
}

Tensor max_pool2d(const Tensor& images, Size2d window, const SlideOptions& options) {
  const auto sliding = checked_window("max_pool2d", images, window, options);
  if (!sliding.suits_a_pool()) {
    fail("max_pool2d: the window is {} x {}; it may have 256 pixels, and half its size as padding",
         window.height, window.width);
  }
  const Tensor x = to_channels_last(images);
  const Tensor y = empty(result_shape(x, sliding, x.size(3)), DType::Float32, x.device());
  const Tensor places = empty(y.shape(), DType::UInt8, x.device());
  evaluate(primitive::MaxPool{sliding}, {x}, {y, places});
  return to_channels_first(with_gradient(y, {x}, [=](const Tensor& g) {
    return std::vector{gradient_for(x, primitive::MaxPoolGrad{sliding}, {g.contiguous(), places})};
  }));
}

Tensor max_pool2d(const Tensor& images, Size2d window) {
  return max_pool2d(images, window, {.stride = window});
}

}  // namespace stoker
