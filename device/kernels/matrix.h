#pragma once

#include <stoker/device/layout.h>

#include <cstdint>

namespace stoker::kernels {

/// A batch of matrices [B, R, C] in the terms of BLAS.
struct Matrices {
  bool transposed;  // Column-major.
  std::int64_t leading;
  std::int64_t batch_stride;

  explicit Matrices(const Layout& layout) : batch_stride(layout.strides[0]) {
    const auto rows = layout.shape[1];
    const auto columns = layout.shape[2];
    const bool row_major =
        (columns == 1 || layout.strides[2] == 1) && (rows == 1 || layout.strides[1] >= columns);
    transposed = !row_major;
    leading = row_major ? (rows == 1 ? columns : layout.strides[1])
                        : (columns == 1 ? rows : layout.strides[2]);
  }

  /// Whether BLAS can read `layout` as it is.
  static bool accepts(const Layout& layout) {
    const auto rows = layout.shape[1];
    const Matrices matrices(layout);
    return !matrices.transposed ||
           ((rows == 1 || layout.strides[1] == 1) && matrices.leading >= rows);
  }

  std::int64_t offset(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return batch * batch_stride + (transposed ? column * leading + row : row * leading + column);
  }
};

}  // namespace stoker::kernels
