#pragma once

#include <stoker/dataset/record.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace stoker {

/// Larger images are refused, from their header alone.
inline constexpr std::int64_t max_image_pixels = std::int64_t{1} << 28;

/// What image files are decoded to, whatever they hold.
struct ImageOptions {
  /// 1 for grey, 3 for RGB or 4 for RGBA.
  int channels = 3;
  /// 8 for uint8 or 16 for uint16. The other depth is scaled to it.
  int depth = 8;
  /// The pages of a multi-page TIFF, from 0. One is read as any image is. Several are each a
  /// channel, and `channels` is not used.
  std::vector<int> planes = {};
  /// Without this, EXIF's orientation is ignored, as by Pillow. A TIFF's own tag applies either
  /// way.
  bool use_exif = true;
  /// Brings 16-bit grey to 8 bits by cutting it off at 255, as Pillow does, and not by scaling.
  bool clip_grey = false;

  /// The field `image` that these give. Throws if one is out of range.
  Field field() const;
  bool operator==(const ImageOptions&) const = default;
};

/// What an image file's header says.
struct ImageInfo {
  std::string_view format;  // Such as "JPEG".
  int height = 0;           // When upright, as is the width.
  int width = 0;
  int depth = 8;     // 8 or 16.
  int channels = 3;  // The fewest of 1, 3 and 4 that lose nothing, as far as the header says.
};

// These take the bytes of a JPEG, PNG, WebP, BMP, GIF or TIFF file, and throw if it is damaged.
ImageInfo read_image_info(std::span<const std::byte> file, const ImageOptions& options = {});
/// The upright image, as C x H x W.
Tensor decode_image(std::span<const std::byte> file, const ImageOptions& options = {});

/// The bytes of a PNG file, for a uint8 or uint16 image of 1, 3 or 4 channels, C x H x W.
std::string png_of(const Tensor& image);
/// The file appears whole or not at all.
void save_png(const std::filesystem::path& path, const Tensor& image);

}  // namespace stoker
