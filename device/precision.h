#pragma once

#include <cstdint>

namespace stoker {

/// What a matrix product or a convolution may round its operands to. Sums are always float32, and
/// so are the tensors themselves. A device keeps more bits wherever that is as quick.
enum class Precision : std::uint8_t {
  Float32,
  TensorFloat32,  // 11 significant bits.
  BFloat16,       // 8 significant bits. A convolution may round its result to them too.
};

}  // namespace stoker
