#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/internal/stored_sample.h>
#include <stoker/dataset/survey.h>
#include <stoker/device/internal/fail.h>

namespace stoker {

std::optional<ImageInfo> image_info(const Dataset& dataset, std::int64_t index) {
  dataset.check_indices({&index, 1});
  if (!dataset.has_field("image") || !dataset.field("image").varies()) return std::nullopt;
  const Scratch scratch;
  StoredSample stored(dataset.source());
  const std::size_t image = dataset.field_number("image");
  for (std::size_t field = 0; field < dataset.fields().size(); ++field) {
    stored[field].is_wanted = field == image;
  }
  try {
    stored.read(index);
    return read_image_info(stored[image].bytes, {.planes = dataset.source().schema().planes});
  } catch (...) {
    rethrow_for_sample(index, dataset.name(index));
  }
}

std::vector<ImageInfo> survey_images(const Dataset& dataset, std::int64_t most) {
  auto infos = in_parallel(spread_indices(dataset.size(), most), [&](std::int64_t index) {
    try {
      return image_info(dataset, index).value_or(ImageInfo());
    } catch (const SampleError&) {
      return ImageInfo();
    }
  });
  std::erase_if(infos, [](const ImageInfo& info) { return info.format.empty(); });
  return infos;
}

std::pair<SizeSpread, SizeSpread> spread_of_sizes(std::vector<ImageInfo> images) {
  if (images.empty()) fail("there are no images to measure");
  const auto spread = [&](int ImageInfo::* side) {
    std::ranges::sort(images, {}, side);
    return SizeSpread{images.front().*side, images[images.size() / 2].*side, images.back().*side};
  };
  const SizeSpread heights = spread(&ImageInfo::height);
  return {heights, spread(&ImageInfo::width)};
}

}  // namespace stoker
