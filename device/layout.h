#pragma once

#include <stoker/device/dtype.h>
#include <stoker/device/shape.h>

#include <cstdint>

namespace stoker {

/// Where a tensor's elements lie in a buffer. Strides and the offset count elements and are never
/// negative; a stride of 0 repeats an element.
struct Layout {
  DType dtype = DType::Float32;
  Shape shape;
  Shape strides;
  std::int64_t offset = 0;

  /// Row-major, with no gaps.
  static Layout contiguous(DType dtype, const Shape& shape);

  std::int64_t count() const { return shape.count(); }
  bool is_contiguous() const;
  /// Contiguous in some order of its axes.
  bool is_dense() const { return permuted(memory_order()).is_contiguous(); }
  /// The bytes from the first element to the end of the last.
  std::int64_t span_bytes() const;
  std::int64_t offset_bytes() const { return offset * size_of(dtype); }

  Layout permuted(const Shape& axes) const;
  /// The axes from `first` up to `last`, the others being at index 0.
  Layout part(int first, int last) const;
  /// The axes from the widest stride to the narrowest. Axes of one element keep their place.
  Shape memory_order() const;
  /// The same elements in the same order on the fewest axes, and on at least one.
  Layout coalesced() const;

  bool operator==(const Layout&) const = default;
};

}  // namespace stoker
