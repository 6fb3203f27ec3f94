#pragma once

#include <stoker/tensor/tensor.h>

#include <cmath>

namespace stoker::conformance {

/// The largest difference, over the largest magnitude in `expected` or 1. NaN counts as infinite.
inline double difference(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return HUGE_VAL;
  const auto a = actual.to_vector<double>();
  const auto b = expected.to_vector<double>();
  double largest = 0;
  double scale = 1;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i]) continue;
    if (!std::isfinite(a[i] - b[i])) return HUGE_VAL;
    largest = std::max(largest, std::abs(a[i] - b[i]));
    scale = std::max(scale, std::abs(b[i]));
  }
  return largest / scale;
}

}  // namespace stoker::conformance
