#pragma once

#include <stoker/device/primitives.h>
#include <stoker/device/shape.h>

#include <cstdint>
#include <memory>

namespace stoker::cpu {

enum class ConvolutionPass : std::uint8_t { Forward, InputGrad, FilterGrad };

/// One pass of a convolution on oneDNN, for a fixed number of images, on the calling thread.
/// Several threads may run it at once.
class DnnlConvolution {
 public:
  virtual ~DnnlConvolution() = default;

  /// From a bounded cache. `images` is N x H x W x C.
  static std::shared_ptr<const DnnlConvolution> get(ConvolutionPass pass,
                                                    const primitive::Window& window,
                                                    const Shape& images, std::int64_t filters);

  /// The number of floats that the filters take in oneDNN's own layout.
  virtual std::int64_t packed_count() const = 0;
  virtual void pack(const float* filters, float* packed) const = 0;
  virtual void unpack(const float* packed, float* filters) const = 0;
  /// Writes the operand that the pass computes, from the other two.
  virtual void run(const float* x, const float* packed_filters, const float* y) const = 0;
};

}  // namespace stoker::cpu
