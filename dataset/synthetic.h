#pragma once

#include <stoker/dataset/dataset.h>

namespace stoker {

struct SyntheticOptions {
  std::int64_t size = 1000;
  std::vector<Field> fields = {{"image", DType::UInt8, {3, 32, 32}}, {"label", DType::Int64, {}}};
  /// Integers are below this, but for uint8 outside `label`, which takes every value.
  std::int64_t classes = 10;
  std::uint64_t seed = 0;
};

/// Uniform noise that the seed and a sample's index decide; floats are from 0 to 1. It takes no
/// memory and no storage, at any size.
Dataset synthetic(const SyntheticOptions& options = {});

}  // namespace stoker
