#pragma once

#include <stoker/device/kernels/matrix.h>

namespace stoker::kernels {

/// How to copy an operand of a product or a convolution, to round it. The copy has no gaps, keeps
/// column-major matrices so, and holds a repeated matrix once.
struct Repacking {
  Layout from;     // The elements to read, in the copy's order.
  Layout to;       // Contiguous.
  Layout operand;  // The copy, in the original's shape.

  Repacking(const Layout& original, DType dtype) : from(original) {
    const bool is_matrix = original.shape.rank() == 3;
    const bool repeats = is_matrix && original.strides[0] == 0;
    const bool is_transposed = is_matrix && Matrices(original).transposed;
    if (repeats) from.shape[0] = 1;
    if (is_transposed) from = from.permuted({0, 2, 1});
    from.offset = 0;
    to = Layout::contiguous(dtype, from.shape);
    operand = is_transposed ? to.permuted({0, 2, 1}) : to;
    operand.shape = original.shape;
    if (repeats) operand.strides[0] = 0;
  }
};

}  // namespace stoker::kernels
