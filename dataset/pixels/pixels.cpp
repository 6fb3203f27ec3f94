#include <stoker/dataset/image.h>
#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/pixels/pixels.h>
#include <stoker/device/internal/fail.h>

#include <utility>

namespace stoker::image {
namespace {

/// Keeps the tables that have an entry for each column small.
constexpr std::int64_t longest_side = 1 << 20;

std::byte* or_scratch(std::byte* memory, Extent extent, DType dtype) {
  return memory != nullptr ? memory : Scratch::take(extent.count() * size_of(dtype));
}

}  // namespace

void check_size(std::int64_t width, std::int64_t height) {
  if (width < 1 || height < 1) fail("an image {} wide and {} high has no pixels", width, height);
  if (width > longest_side || height > longest_side || width * height > max_image_pixels) {
    fail("an image {} wide and {} high is past the limit of {} pixels, and {} a side", width,
         height, max_image_pixels, longest_side);
  }
}

Extent Extent::of(const Shape& shape) {
  const auto height = shape[shape.rank() - 2];
  check_size(shape.back(), height);
  return {shape.rank() == 3 ? static_cast<int>(shape[0]) : 1, static_cast<int>(height),
          static_cast<int>(shape.back())};
}

Pixels Pixels::planar(Extent extent, DType dtype, std::byte* memory) {
  return {extent, dtype, or_scratch(memory, extent, dtype), extent.area(), extent.width, 1};
}

Pixels Pixels::interleaved(Extent extent, DType dtype, std::byte* memory) {
  const std::int64_t row = std::int64_t{extent.width} * extent.channels;
  return {extent, dtype, or_scratch(memory, extent, dtype), 1, row, extent.channels};
}

Pixels Pixels::transposed() const {
  Pixels result = *this;
  std::swap(result.width, result.height);
  std::swap(result.row_step, result.pixel_step);
  return result;
}

Pixels Pixels::cropped(Rect region) const {
  Pixels result = *this;
  result.data += (region.y * row_step + region.x * pixel_step) * size_of(dtype);
  result.width = region.width;
  result.height = region.height;
  return result;
}

}  // namespace stoker::image
