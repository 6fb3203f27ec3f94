#pragma once

#include <stoker/tensor/internal/state.h>

namespace stoker::detail {

/// N x C x H x W as the contiguous N x H x W x C that primitives take.
inline Tensor to_channels_last(const Tensor& images) {
  // Kernels number the elements of an image, and the pixels of a batch, in 32 bits.
  const Shape& s = images.shape();
  if (Shape{s[1], s[2], s[3]}.count() > INT32_MAX || Shape{s[0], s[2], s[3]}.count() > INT32_MAX) {
    fail("the images {} are too large: an image's values and a batch's pixels must be under 2^31",
         s);
  }
  return images.permute({0, 2, 3, 1}).contiguous();
}

inline Tensor to_channels_first(const Tensor& images) { return images.permute({0, 3, 1, 2}); }

}  // namespace stoker::detail
