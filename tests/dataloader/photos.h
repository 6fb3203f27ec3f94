#pragma once

#include <stoker/dataset/codecs/encode.h>

#include "fixtures.h"

namespace stoker::test {

/// Noise, as the bytes of a JPEG or PNG file.
inline Tensor photo(int height, int width, std::uint64_t seed, bool as_jpeg = true) {
  std::vector<std::byte> values(3 * height * width);
  Random random(seed);
  for (auto& value : values) value = static_cast<std::byte>(random.bits());
  const auto pixels = image::Pixels::interleaved({3, height, width}, DType::UInt8, values.data());
  const std::string file = as_jpeg ? encode_jpeg(pixels, 90) : encode_png(pixels);
  return Tensor::from(std::vector<std::uint8_t>(file.begin(), file.end()));
}

/// Every value of the next epoch's batches.
inline Floats epoch_values(DataLoader<>& loader) {
  Floats values;
  for (const auto& batch : loader) {
    for (const auto& [name, tensor] : batch) {
      std::ranges::copy(tensor.to_vector(), std::back_inserter(values));
    }
  }
  return values;
}

}  // namespace stoker::test
