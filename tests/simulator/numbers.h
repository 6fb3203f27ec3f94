#pragma once

#include <Eigen/Core>

namespace simulator {

/// An array of float32 or bfloat16, as a library is given it.
struct Numbers {
  const void* data;
  bool is_narrow;

  float operator[](std::int64_t i) const {
    return is_narrow ? static_cast<const Eigen::bfloat16*>(data)[i]
                     : static_cast<const float*>(data)[i];
  }

  void set(std::int64_t i, double value) const {
    if (is_narrow) {
      static_cast<Eigen::bfloat16*>(const_cast<void*>(data))[i] = Eigen::bfloat16(value);
    } else {
      static_cast<float*>(const_cast<void*>(data))[i] = static_cast<float>(value);
    }
  }
};

}  // namespace simulator
