#pragma once

#include <stoker/dataset/dataset.h>

#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace stoker {

/// Makes `image` float32: uint8 and uint16 are scaled to 0..1, and then each channel becomes
/// (x - mean) / deviation. Give one value for all channels or one for each. With none, three
/// channels take ImageNet's statistics, and any other number takes their averages.
struct Normalize {
  std::vector<float> mean = {};
  std::vector<float> deviation = {};

  bool operator==(const Normalize&) const = default;
};

using Transform = std::variant<Normalize>;
using Transforms = std::vector<Transform>;

/// Reads a comma-separated list of `name` or `name=arg:arg`, as in "normalize=0.286:0.353".
Transforms parse_transforms(std::string_view text);
/// The text that parses back to these very transforms.
std::string to_string(const Transforms& transforms);

/// The statistics of a dataset's images, from up to 10,000 of them, to four digits.
Normalize measure_normalize(const Dataset& dataset);

}  // namespace stoker
