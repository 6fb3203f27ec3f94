#pragma once

#include <stoker/device/kernels/host_device.h>
#include <stoker/device/layout.h>

#include <cstdint>

namespace stoker::kernels {

/// Finds the elements of a strided tensor by their row-major position.
struct Strided {
  Shape sizes;
  Shape strides;

  Strided() = default;
  explicit Strided(const Layout& layout) {
    const Layout merged = layout.coalesced();
    sizes = merged.shape;
    strides = merged.strides;
  }

  STOKER_SHARED bool is_contiguous() const { return sizes.rank() == 1 && strides[0] == 1; }
  /// The length and stride of the innermost runs.
  STOKER_SHARED std::int64_t run_length() const { return sizes[sizes.rank() - 1]; }
  STOKER_SHARED std::int64_t run_stride() const { return strides[sizes.rank() - 1]; }

  STOKER_SHARED std::int64_t offset(std::int64_t position) const {
    std::int64_t result = 0;
    for (int axis = sizes.rank() - 1; axis > 0; --axis) {
      const std::int64_t rest = position / sizes[axis];
      result += (position - rest * sizes[axis]) * strides[axis];
      position = rest;
    }
    return result + position * strides[0];
  }
};

}  // namespace stoker::kernels
