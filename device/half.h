#pragma once

#include <cstdint>

namespace stoker {

/// IEEE half precision, for storage. `Tensor::to` converts it, rounding to nearest even.
struct Float16 {
  std::uint16_t bits;
};

/// The upper half of a float32, for storage.
struct BFloat16 {
  std::uint16_t bits;
};

}  // namespace stoker
