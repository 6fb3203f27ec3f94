#pragma once

#include <stoker/device/cpu/lanes.h>

#include <array>

namespace stoker::cpu {

/// c (+)= a b, for matrices in cache that are too small to pay for a call to oneDNN. `a` has any
/// strides; the rows of `b` and `c` are contiguous.
struct SmallProduct {
  std::int64_t rows, inner, columns;
  const float* a;
  std::int64_t a_down, a_across;
  const float* b;
  std::int64_t b_down;
  float* c;
  std::int64_t c_down;
  bool adds = false;

  void run() const {
    with_lanes([job = *this](auto width) {
      constexpr int tall =
          decltype(width)::value / 2;  // As many sums as half of the registers hold.
      std::int64_t row = 0;
      for (; row + tall <= job.rows; row += tall) job.strip<tall>(width, row);
      for (; row < job.rows; ++row) job.strip<1>(width, row);
    });
  }

 private:
  template <int Rows, int Count>
  void strip(Width<Count> width, std::int64_t row) const {
    std::int64_t column = 0;
    for (; column + 2L * Count <= columns; column += 2L * Count)
      tile<Rows, 2, Lanes<Count>>(row, column);
    for_each_lanes(width, columns - column,
                   [&]<class T>(std::int64_t i, T) { tile<Rows, 1, T>(row, column + i); });
  }

  template <int Rows, int Vectors, class T>
  void tile(std::int64_t row, std::int64_t column) const {
    constexpr std::int64_t lanes = kernels::lanes_of<T>;
    std::array<std::array<T, Vectors>, Rows> sums{};
    for (std::int64_t k = 0; k < inner; ++k) {
      STOKER_UNROLL
      for (int i = 0; i < Rows; ++i) {
        const float factor = a[(row + i) * a_down + k * a_across];
        for (int v = 0; v < Vectors; ++v)
          sums[i][v] += factor * load<T>(b + k * b_down + column + v * lanes);
      }
    }
    STOKER_UNROLL
    for (int i = 0; i < Rows; ++i) {
      for (int v = 0; v < Vectors; ++v) {
        float* target = c + (row + i) * c_down + column + v * lanes;
        store(target, adds ? load<T>(target) + sums[i][v] : sums[i][v]);
      }
    }
  }
};

}  // namespace stoker::cpu
