#pragma once

#include <stoker/dataset/codecs/decoder.h>

namespace stoker::image {

/// What the pixels of a file are wanted as.
struct Wanted {
  int channels = 3;
  DType dtype = DType::UInt8;
  bool is_mask = false;  // One channel of class numbers, which are never scaled or blended.
  bool use_exif = true;
  bool clip_grey = false;
};

/// The field `mask` of a dataset whose first mask is this file.
Field mask_field(std::span<const std::byte> first_mask);

/// An image file whose pixels are decoded when they are asked for, or have been already.
class ImageFile {
 public:
  ImageFile(std::span<const std::byte> file, Wanted wanted, Planes planes);
  /// From what `whole` gave earlier.
  ImageFile(const Header& header, int shrink, const Pixels& whole);

  const Header& header() const { return header_; }
  const Wanted& wanted() const { return wanted_; }
  int shrink() const { return shrink_; }
  /// Before anything is decoded. The format may allow less.
  void allow_shrink(int shrink) { shrink_ = std::min(shrink, header_.most_shrink); }
  /// As stored, and shrunken.
  Extent extent() const;

  /// A view of this part of `extent`. Call it once, or else after `whole`.
  Pixels part(Rect region);
  const Pixels& whole();

 private:
  Pixels decode(Rect region);

  std::unique_ptr<Decoder> decoder_;
  Header header_;
  Wanted wanted_;
  int shrink_ = 1;
  Pixels whole_;
};

}  // namespace stoker::image
