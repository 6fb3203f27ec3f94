#pragma once

#include <array>
#include <cstdint>

namespace stoker::cpu {

/// Works on a row as a warp of a GPU would. Its order of summing follows no alignment and no
/// vector's width.
struct LaneTeam {
  template <class Visit>
  void each(std::int64_t count, const Visit& visit) const {
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) visit(i);
  }

  template <class Term>
  float sum(std::int64_t count, const Term& term) const {
    constexpr int lanes = 16;
    std::array<float, lanes> sums{};
    std::int64_t first = 0;
    for (; first + lanes <= count; first += lanes) {
      each(lanes, [&](std::int64_t i) { sums[i] += term(first + i); });
    }
    float rest = 0;
    for (; first < count; ++first) rest += term(first);
    for (int half = lanes / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) sums[i] += sums[i + half];
    }
    return sums[0] + rest;
  }
};

}  // namespace stoker::cpu
