#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace stoker {

inline constexpr int max_rank = 8;

/// One number for each axis of a tensor: sizes, strides or axis numbers. It never allocates.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> values)
      : Shape(std::span(values.begin(), values.size())) {}
  explicit Shape(std::span<const std::int64_t> values);

  constexpr int rank() const { return rank_; }
  constexpr std::int64_t operator[](int axis) const { return values_[axis]; }
  std::int64_t& operator[](int axis) { return values_[axis]; }
  std::int64_t back() const { return values_[rank_ - 1]; }

  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return values_.data() + rank_; }
  std::int64_t* begin() { return values_.data(); }
  std::int64_t* end() { return values_.data() + rank_; }

  void push_back(std::int64_t value) { insert(rank_, value); }
  void insert(int axis, std::int64_t value);
  void erase(int axis);

  /// The axes from `first` up to, but not including, `last`.
  Shape part(int first, int last) const {
    return Shape(std::span(begin() + first, begin() + last));
  }
  /// This shape under a new first axis of `rows`.
  Shape batched(std::int64_t rows) const;
  /// The product of the sizes. Throws if one is negative or the product is beyond any memory.
  std::int64_t count() const;

  bool operator==(const Shape& other) const;

 private:
  std::array<std::int64_t, max_rank> values_{};
  int rank_ = 0;
};

/// "[128, 1, 28, 28]"
std::string to_string(const Shape& shape);

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace stoker
