#pragma once

#include <stoker/dataset/dataset.h>

#include <optional>
#include <vector>

namespace stoker {

/// The header of a sample's `image`, if that is an image file.
std::optional<ImageInfo> image_info(const Dataset& dataset, std::int64_t index);

/// The headers of up to `most` image files, spread through the dataset. Those that cannot be read
/// are left out. It is empty unless the field `image` holds image files.
std::vector<ImageInfo> survey_images(const Dataset& dataset, std::int64_t most = 500);

struct SizeSpread {
  int least;
  int median;
  int most;
};

/// Of the heights, and of the widths. Throws if there are no images.
std::pair<SizeSpread, SizeSpread> spread_of_sizes(std::vector<ImageInfo> images);

}  // namespace stoker
