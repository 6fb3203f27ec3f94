#pragma once

#include <stoker/tensor/tensor.h>

/// Operations on images N x C x H x W. They are quickest on, and give, tensors whose channels are
/// last in memory; any other is copied first.
namespace stoker {

/// A height and a width; one number stands for both.
struct Size2d {
  Size2d(int both) : height(both), width(both) {}  // NOLINT(google-explicit-constructor)
  Size2d(int rows, int columns) : height(rows), width(columns) {}

  int height;
  int width;
};

struct SlideOptions {
  Size2d stride = 1;
  Size2d padding = 0;
};

/// Cross-correlates with `filters` [out, C, KH, KW], padding with zeros.
Tensor conv2d(const Tensor& images, const Tensor& filters, const SlideOptions& options = {});

/// The maximum of each window, of at most 256 pixels. The padding is at most half a window.
Tensor max_pool2d(const Tensor& images, Size2d window, const SlideOptions& options);
/// With windows that touch and do not overlap.
Tensor max_pool2d(const Tensor& images, Size2d window);

}  // namespace stoker
