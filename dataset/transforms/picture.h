#pragma once

#include <stoker/dataset/codecs/image_file.h>
#include <stoker/dataset/pixels/resample.h>

namespace stoker::image {

/// An image with work put off. Crops, flips, a resize and a normalisation are only noted, until the
/// pixels are written or edited; then just the part that they need is decoded, and one pass does
/// them all. A step that cannot join those before it carries them out first, so the pixels are as
/// if each step had run alone. It lives in scratch.
class Picture {
 public:
  /// Of memory that it never changes.
  explicit Picture(const Pixels& pixels);
  /// Upright. The file must outlive this.
  explicit Picture(ImageFile& file);

  int width() const { return across_.size(); }
  int height() const { return down_.size(); }
  Extent extent() const { return {source_.channels, height(), width()}; }
  DType dtype() const { return normalize_ != nullptr ? DType::Float32 : source_.dtype; }

  /// What lies outside the image is 0.
  void crop(Rect region);
  void resize(Size size, Interpolation interpolation);
  void flip_across() { across_.flip(); }
  void flip_down() { down_.flip(); }
  /// `normalize` must outlive this.
  void normalize(const Normalize& normalize);
  /// From integers to 0..1.
  void make_float();

  /// Down and across, for a picture in memory that was only cropped and flipped.
  std::array<primitive::Frame, 2> frames() const { return {down_.frame(), across_.frame()}; }

  /// The pixels as they are now, planar with no gaps, to change in place.
  Pixels edit();
  /// Goes on from these pixels, which are planar with no gaps and may be changed.
  void replace(const Pixels& pixels);

  /// `target` has this extent, and this type or a floating one. The picture is then used up.
  void write(const Pixels& target, bool past_cache = false);

 private:
  void clear_padding(const Pixels& target, const Levels& levels) const;

  ImageFile* file_ = nullptr;
  Pixels source_;  // With a file, only its extent and type.
  bool owns_source_ = false;
  bool is_sideways_ = false;  // The source's columns are the picture's rows.
  Axis across_;
  Axis down_;
  const Normalize* normalize_ = nullptr;
};

/// Between any layouts.
inline void copy_pixels(const Pixels& from, const Pixels& to) { Picture(from).write(to); }

}  // namespace stoker::image
