#include <stoker/device/internal/fail.h>
#include <stoker/device/shape.h>

#include <algorithm>
#include <format>

namespace stoker {

Shape::Shape(std::span<const std::int64_t> values) {
  for (const auto value : values) push_back(value);
}

void Shape::insert(int axis, std::int64_t value) {
  if (rank_ == max_rank) fail("a tensor has at most {} axes", max_rank);
  for (int i = rank_++; i > axis; --i) values_[i] = values_[i - 1];
  values_[axis] = value;
}

void Shape::erase(int axis) {
  std::copy(begin() + axis + 1, end(), begin() + axis);
  --rank_;
}

Shape Shape::batched(std::int64_t rows) const {
  Shape result = *this;
  result.insert(0, rows);
  return result;
}

std::int64_t Shape::count() const {
  // Low enough that byte counts and strides cannot overflow either.
  constexpr std::int64_t limit = std::int64_t{1} << 56;
  std::int64_t product = 1;
  bool empty = false;
  for (const auto size : *this) {
    if (size < 0) fail("the shape {} has a negative size", *this);
    if (size == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(product, size, &product) || product > limit) {
      fail("the shape {} has more elements than any memory holds", *this);
    }
  }
  return empty ? 0 : product;
}

bool Shape::operator==(const Shape& other) const { return std::ranges::equal(*this, other); }

std::string to_string(const Shape& shape) {
  return std::format("[{}]", listed(shape, [](auto size) { return std::to_string(size); }));
}

}  // namespace stoker
