#pragma once

#include <stoker/dataset/pixels/warp.h>
#include <stoker/dataset/transforms/picture.h>

#include <optional>

namespace stoker {

/// A sample on its way through the transforms. It lives in scratch, and changes nothing that it was
/// made from.
class Sample {
 public:
  /// One field: a picture, or else plain values.
  struct Part {
    std::string_view name;
    DType dtype = DType::UInt8;  // As it is delivered, unless a picture's own type is floating.
    Shape shape;                 // For a picture, only the rank counts.
    const std::byte* values = nullptr;
    std::optional<image::Picture> picture = std::nullopt;
    Content content = Content::Numbers;

    Shape delivered_shape() const;
    DType delivered_type() const;
    /// `target` has room for that shape and type.
    void write(std::byte* target, bool channels_last = false, bool past_cache = false);
  };

  void clear();
  /// The name and the values must outlive the sample.
  void add(std::string_view name, DType dtype, const Shape& shape, const std::byte* values,
           Content content = Content::Numbers);
  void add(std::string_view name, image::ImageFile& file);

  std::span<Part> parts() { return parts_; }
  /// Throws if there is no image that transforms can work on.
  image::Picture& image();
  Size size() { return {image().height(), image().width()}; }
  void deliver_image_as(DType dtype);
  void normalize(const Normalize& normalize);
  /// Makes the image a picture of C x H x W, even if it was H x W.
  void require_channels();

  // These move the mask, boxes and keypoints with the image.
  void crop(image::Rect region);
  void resize(Size to, Interpolation interpolation);
  void flip(bool vertically);
  void warp(const image::AffineMap& map, Interpolation interpolation);

  /// Throws if the mask is a picture of another size than the image.
  void check_mask();

  void apply(const CustomTransform& transform, Random& random);

 private:
  Part* find(std::string_view name);
  image::Picture& picture_of(Part& part);
  /// Calls `change(picture, is_mask)`, and then takes boxes and keypoints through their maps.
  template <class Change>
  void move(const Change& change, const image::AffineMap& for_boxes,
            const image::AffineMap& for_keypoints);

  std::vector<Part> parts_;
  Record custom_;  // What the last custom transform gave, which the parts point into.
};

/// Whether each view has its own version of the field.
inline bool follows_image(std::string_view name) {
  return name == "image" || name == "mask" || name == "boxes" || name == "keypoints";
}

}  // namespace stoker
