#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/transforms/normalizer.h>
#include <stoker/dataset/transforms/sample.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/kernels/convert.h>
#include <stoker/tensor/creation.h>

#include <algorithm>
#include <cstring>

namespace stoker {

using image::AffineMap;
using image::Picture;
using image::Pixels;
using image::Point;

namespace {

Field field_of(const Sample::Part& part) {
  return {std::string(part.name), part.dtype, part.shape};
}

/// For a mask of a type that pictures do not have.
Pixels as_floats(const Sample::Part& mask) {
  static constexpr float largest_exact = 1 << 24;
  const Pixels floats = Pixels::planar(image::Extent::of(mask.shape), DType::Float32);
  visit_dtype(mask.dtype, [&]<class T>(T) {
    const std::span numbers(reinterpret_cast<const T*>(mask.values), floats.count());
    std::ranges::transform(numbers, floats.at<float>(0), [](T number) {
      const auto value = kernels::convert<float>(number);
      if (std::abs(value) >= largest_exact) {
        fail("its mask has the class {}, and the limit is {}", value, largest_exact);
      }
      return value;
    });
  });
  return floats;
}

/// A copy of the part's coordinates, which takes their place.
std::span<float> edit_coordinates(Sample::Part& part, int least, int most,
                                  std::string_view layout) {
  if (part.dtype != DType::Float32 || part.shape.rank() < 1 || part.shape.back() < least ||
      part.shape.back() > most) {
    fail("it has {}, and to follow the image that must be float32 with {} along its last axis",
         field_of(part), layout);
  }
  const std::span copy(Scratch::take<float>(part.shape.count()), part.shape.count());
  std::copy_n(reinterpret_cast<const float*>(part.values), copy.size(), copy.begin());
  part.values = std::as_bytes(copy).data();
  return copy;
}

/// Each becomes the hull of its corners, cut off at the frame.
void move_boxes(Sample::Part& part, const AffineMap& map, Size frame) {
  for (auto box = edit_coordinates(part, 4, 4, "x1, y1, x2, y2"); !box.empty();
       box = box.subspan(4)) {
    const auto hull = [&](double Point::* axis, double limit) {
      const auto [low, high] =
          std::minmax({map({box[0], box[1]}).*axis, map({box[2], box[1]}).*axis,
                       map({box[0], box[3]}).*axis, map({box[2], box[3]}).*axis});
      return std::pair<float, float>(std::clamp(low, 0.0, limit), std::clamp(high, 0.0, limit));
    };
    const auto [left, right] = hull(&Point::x, frame.width);
    const auto [top, bottom] = hull(&Point::y, frame.height);
    std::ranges::copy(std::array{left, top, right, bottom}, box.begin());
  }
}

void move_keypoints(Sample::Part& part, const AffineMap& map) {
  for (auto point = edit_coordinates(part, 2, 3, "x, y or x, y, visibility"); !point.empty();
       point = point.subspan(part.shape.back())) {
    const Point moved = map({point[0], point[1]});
    point[0] = static_cast<float>(moved.x);
    point[1] = static_cast<float>(moved.y);
  }
}

}  // namespace

Shape Sample::Part::delivered_shape() const {
  if (!picture) return shape;
  const auto extent = picture->extent();
  return extent.shape().part(shape.rank() == 2 && extent.channels == 1 ? 1 : 0, 3);
}

DType Sample::Part::delivered_type() const {
  return picture && name == "image" && !is_floating(dtype) ? picture->dtype() : dtype;
}

void Sample::Part::write(std::byte* target, bool channels_last, bool past_cache) {
  if (!picture) {
    std::copy_n(values, shape.count() * size_of(dtype), target);
  } else if (name == "mask" && picture->dtype() != dtype) {
    const Pixels numbers = picture->edit();
    visit_dtype(dtype, [&]<class T>(T) {
      std::transform(numbers.at<float>(0), numbers.at<float>(numbers.channels),
                     reinterpret_cast<T*>(target), kernels::convert<T, float>);
    });
  } else {
    const auto lay_out = channels_last ? Pixels::interleaved : Pixels::planar;
    picture->write(lay_out(picture->extent(), delivered_type(), target), past_cache);
  }
}

void Sample::clear() {
  parts_.clear();
  custom_ = {};
}

void Sample::add(std::string_view name, DType dtype, const Shape& shape, const std::byte* values,
                 Content content) {
  parts_.push_back({name, dtype, shape, values, std::nullopt, content});
}

void Sample::add(std::string_view name, image::ImageFile& file) {
  const Shape shape = file.extent().shape().part(name == "mask" ? 1 : 0, 3);
  parts_.push_back({name, file.wanted().dtype, shape, nullptr, Picture(file)});
}

Sample::Part* Sample::find(std::string_view name) {
  const auto part = std::ranges::find(parts_, name, &Part::name);
  return part != parts_.end() ? &*part : nullptr;
}

Picture& Sample::picture_of(Part& part) {
  if (part.picture) return *part.picture;
  const Shape& shape = part.shape;
  const bool is_mask = part.name == "mask";
  if ((!is_mask && !image::is_pixel_type(part.dtype)) || shape.rank() < 2 || shape.rank() > 3) {
    fail("it has {}, and transforms take C x H x W or H x W of uint8, uint16 or float32",
         field_of(part));
  }
  if (!is_mask && shape.rank() == 3 && shape[0] > 4 && shape[2] <= 4 && shape[1] > 4) {
    fail(
        "it has {}, and transforms take C x H x W; put the channels first, as by permute({{2, 0, "
        "1}})",
        field_of(part));
  }
  if (!image::is_pixel_type(part.dtype)) return part.picture.emplace(as_floats(part));
  auto* values = const_cast<std::byte*>(part.values);  // A picture only reads them.
  return part.picture.emplace(Pixels::planar(image::Extent::of(part.shape), part.dtype, values));
}

Picture& Sample::image() {
  Part* part = find("image");
  if (part == nullptr) fail("it has no field 'image' to transform");
  return picture_of(*part);
}

void Sample::deliver_image_as(DType dtype) {
  image().make_float();
  find("image")->dtype = dtype;
}

void Sample::require_channels() {
  const Shape shape = image().extent().shape();
  find("image")->shape = shape;
}

void Sample::normalize(const Normalize& normalize) {
  Part* part = find("image");
  if (part == nullptr || part->picture ||
      (part->shape.rank() == 3 && image::is_pixel_type(part->dtype))) {
    return image().normalize(normalize);
  }
  auto* values = Scratch::take<float>(part->shape.count());
  Normalizer(normalize, field_of(*part)).apply(part->values, values);
  *part = {part->name, DType::Float32, part->shape, reinterpret_cast<std::byte*>(values)};
}

void Sample::check_mask() {
  Part* part = find("mask");
  if (part == nullptr || !part->picture || find("image") == nullptr) return;
  const Size mask(part->picture->height(), part->picture->width());
  if (mask != size()) {
    fail("its mask is {} x {}, and its image is {} x {}", mask.height, mask.width, size().height,
         size().width);
  }
}

template <class Change>
void Sample::move(const Change& change, const AffineMap& for_boxes,
                  const AffineMap& for_keypoints) {
  if (Part* part = find("mask")) {
    Picture& mask = picture_of(*part);
    check_mask();
    change(mask, true);
  }
  change(image(), false);
  if (Part* boxes = find("boxes")) move_boxes(*boxes, for_boxes, size());
  if (Part* keypoints = find("keypoints")) move_keypoints(*keypoints, for_keypoints);
}

void Sample::crop(image::Rect region) {
  const AffineMap map{.shift = {-1.0 * region.x, -1.0 * region.y}};
  move([&](Picture& picture, bool) { picture.crop(region); }, map, map);
}

void Sample::resize(Size to, Interpolation interpolation) {
  const AffineMap map{.xx = 1.0 * to.width / size().width, .yy = 1.0 * to.height / size().height};
  move([&](Picture& picture,
           bool is_mask) { picture.resize(to, is_mask ? Interpolation::Nearest : interpolation); },
       map, map);
}

void Sample::flip(bool vertically) {
  const auto mirror = [&](double less) {
    return vertically ? AffineMap{.yy = -1, .shift = {0, size().height - less}}
                      : AffineMap{.xx = -1, .shift = {size().width - less, 0}};
  };
  // In torchvision a box runs along the edges of pixels, and a flipped keypoint is a pixel's
  // number.
  move([&](Picture& picture, bool) { vertically ? picture.flip_down() : picture.flip_across(); },
       mirror(0), mirror(1));
}

void Sample::warp(const AffineMap& map, Interpolation interpolation) {
  const auto change = [&](Picture& picture, bool is_mask) {
    picture.replace(
        image::warp(picture.edit(), map, is_mask ? Interpolation::Nearest : interpolation));
  };
  move(change, map, map);
}

void Sample::apply(const CustomTransform& transform, Random& random) {
  Record record;
  for (auto& part : parts_) {
    const Tensor value = empty(part.delivered_shape(), part.delivered_type());
    part.write(value.bytes().data());
    record.add(std::string(part.name), value, part.content);
  }
  (*transform.call)(record, random);
  clear();
  for (const auto& [name, value] : record) {
    custom_.add(name, value.detach().to(Device()).contiguous());
  }
  for (const auto& [name, value] : custom_) {
    add(name, value.dtype(), value.shape(), value.bytes().data(), record.content(name));
  }
}

}  // namespace stoker
