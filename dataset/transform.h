#pragma once

#include <stoker/dataset/dataset.h>
#include <stoker/tensor/random.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

/// Transforms work on the field `image`, C x H x W, and mean what torchvision's do. Those that move
/// pixels take the fields `mask`, `boxes` and `keypoints` along.
namespace stoker {

/// One number, or a height and a width.
struct Size {
  int height;
  int width;  // 0 if there is one number.

  Size(int side = 0) : Size(side, 0) {}  // NOLINT(google-explicit-constructor)
  Size(int rows, int columns) : height(rows), width(columns) {}

  /// With one number standing for a square.
  Size both() const { return {height, width != 0 ? width : height}; }
  bool operator==(const Size&) const = default;
};

struct Range {
  float low = 0;
  float high = 0;

  bool operator==(const Range&) const = default;
};

/// Bilinear and bicubic resizing are antialiased. Masks always take the nearest pixel.
enum class Interpolation : std::uint8_t { Nearest, Bilinear, Bicubic };

/// One number is the shorter side, and keeps the proportions.
struct Resize {
  Size size;
  Interpolation interpolation = Interpolation::Bilinear;
  bool operator==(const Resize&) const = default;
};

/// Shrinks an image whose longer side is above `side`, keeping the proportions.
struct MaxSide {
  int side = 0;
  Interpolation interpolation = Interpolation::Bilinear;
  bool operator==(const MaxSide&) const = default;
};

/// A smaller image is padded with zeros.
struct CenterCrop {
  Size size;
  bool operator==(const CenterCrop&) const = default;
};

/// A smaller image is an error.
struct RandomCrop {
  Size size;
  bool operator==(const RandomCrop&) const = default;
};

/// A random crop of the image with `padding` zeros on every side.
struct PaddedCrop {
  Size size;
  int padding = 4;
  bool operator==(const PaddedCrop&) const = default;
};

struct RandomResizedCrop {
  Size size;
  Range scale = {0.08F, 1};         // The crop's share of the area.
  Range ratio = {0.75F, 4.0F / 3};  // Its width over its height.
  Interpolation interpolation = Interpolation::Bilinear;
  bool operator==(const RandomResizedCrop&) const = default;
};

/// Left for right.
struct Flip {
  float probability = 0.5F;
  bool operator==(const Flip&) const = default;
};

struct VerticalFlip {
  float probability = 0.5F;
  bool operator==(const VerticalFlip&) const = default;
};

/// Anticlockwise about the centre, by an angle drawn from `degrees`, as in `Rotate{{-30, 30}}`.
struct Rotate {
  struct Degrees : Range {
    Degrees(float most = 0) : Range{-most, most} {}  // NOLINT(google-explicit-constructor)
    Degrees(float from, float to) : Range{from, to} {}
  };

  Degrees degrees;
  Interpolation interpolation = Interpolation::Nearest;
  bool operator==(const Rotate&) const = default;
};

/// About the centre. `degrees`, `translate` and `shear` are the most either way.
struct Affine {
  float degrees = 0;
  float translate = 0;  // As a share of the width and of the height.
  Range scale = {1, 1};
  float shear = 0;  // In degrees, along the rows.
  Interpolation interpolation = Interpolation::Nearest;
  bool operator==(const Affine&) const = default;
};

struct Grayscale {
  int channels = 1;  // Or 3 equal ones.
  bool operator==(const Grayscale&) const = default;
};

/// Keeps the number of channels.
struct RandomGrayscale {
  float probability = 0.1F;
  bool operator==(const RandomGrayscale&) const = default;
};

/// In a random order: three factors from 1 - x to 1 + x, and a turn of the hue by up to `hue`.
struct ColorJitter {
  float brightness = 0;
  float contrast = 0;
  float saturation = 0;
  float hue = 0;  // As a share of the circle, up to 0.5.
  bool operator==(const ColorJitter&) const = default;
};

/// Sets a random rectangle to `value`.
struct RandomErasing {
  float probability = 0.5F;
  Range scale = {0.02F, 0.33F};
  Range ratio = {0.3F, 3.3F};
  float value = 0;
  bool operator==(const RandomErasing&) const = default;
};

/// One of fourteen operations at a random strength (Müller and Hutter, with the wide ranges).
struct TrivialAugment {
  Interpolation interpolation = Interpolation::Nearest;
  bool operator==(const TrivialAugment&) const = default;
};

/// Makes `image` float32: uint8 and uint16 are scaled to 0..1, and then each channel becomes
/// (x - mean) / deviation. Give one value for all channels or one for each. With none, three
/// channels take ImageNet's statistics, and any other number takes their averages.
struct Normalize {
  std::vector<float> mean = {};
  std::vector<float> deviation = {};
  bool operator==(const Normalize&) const = default;
};

/// Delivers `image` as float32, float16 or bfloat16. Integers are scaled to 0..1.
struct ToType {
  DType dtype = DType::Float32;
  bool operator==(const ToType&) const = default;
};

/// Keeps each pixel's channels together in memory. The shape stays N x C x H x W.
struct ChannelsLast {
  bool operator==(const ChannelsLast&) const = default;
};

/// Blends each image of a batch with the one before it, by a share drawn from Beta(alpha, alpha).
/// `label` becomes float32, N x classes. With `CutMix` beside it, each batch gets one of the two.
struct MixUp {
  float alpha = 1;
  bool operator==(const MixUp&) const = default;
};

/// As `MixUp`, but pastes a rectangle.
struct CutMix {
  float alpha = 1;
  bool operator==(const CutMix&) const = default;
};

/// Your own step. It may change, replace and add the fields of a sample, and draws from the
/// sample's own generator. Workers call it at the same time.
struct CustomTransform {
  using Function = std::function<void(Record& sample, Random& random)>;

  template <std::convertible_to<Function> F>
  CustomTransform(F function)  // NOLINT(google-explicit-constructor)
      : call(std::make_shared<const Function>(std::move(function))) {}

  std::shared_ptr<const Function> call;
  bool operator==(const CustomTransform&) const = default;
};

using Transform = std::variant<Resize, MaxSide, CenterCrop, RandomCrop, PaddedCrop,
                               RandomResizedCrop, Flip, VerticalFlip, Rotate, Affine, Grayscale,
                               RandomGrayscale, ColorJitter, RandomErasing, TrivialAugment,
                               Normalize, ToType, ChannelsLast, MixUp, CutMix, CustomTransform>;
using Transforms = std::vector<Transform>;

/// Reads a comma-separated list of `name` or `name=arg:arg`, as in "resize=256,center_crop=224".
Transforms parse_transforms(std::string_view text);
/// The text that parses back to these very transforms. One of your own reads "custom".
std::string to_string(const Transforms& transforms);

/// The counterpart for validation: random crops become central ones, and other random steps go.
/// Your own stay.
Transforms without_augmentation(const Transforms& transforms);

/// One sample, as a loader would transform it with these draws. Steps for batches are left out.
Record get_transformed(const Dataset& dataset, std::int64_t index, const Transforms& transforms,
                       Random random = Random());

/// The statistics of a dataset's images after the transforms `before`, to four digits: from up to
/// 10,000 of them, or 500 if they are image files. Those that cannot be read are left out.
Normalize measure_normalize(const Dataset& dataset, const Transforms& before = {});

}  // namespace stoker
