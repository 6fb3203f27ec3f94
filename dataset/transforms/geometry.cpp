#include <stoker/dataset/transforms/rules.h>
#include <stoker/dataset/transforms/steps.h>
#include <stoker/device/internal/fail.h>

#include <cmath>
#include <numbers>

namespace stoker {

using image::AffineMap;
using image::Rect;

namespace {

/// Halves go to the even side, as in Python.
int nearest(double value) { return static_cast<int>(std::nearbyint(std::min(value, 1e9))); }

image::Point centre_of(Size size) { return {size.width / 2.0, size.height / 2.0}; }

Rect draw_resized_crop(const RandomResizedCrop& step, Size image, Random& random) {
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const auto [width, height] = draw_sides(image, step.scale, step.ratio, random);
    if (width > 0 && width <= image.width && height > 0 && height <= image.height) {
      return draw_place({height, width}, image, random);
    }
  }
  // The middle of the image, in the nearest proportions that are allowed.
  const int width = std::clamp(nearest(image.height * double{step.ratio.high}), 1, image.width);
  const int height = std::clamp(nearest(image.width / double{step.ratio.low}), 1, image.height);
  return {(image.width - width) / 2, (image.height - height) / 2, width, height};
}

}  // namespace

std::pair<int, int> draw_sides(Size image, Range scale, Range ratio, Random& random) {
  const double area = draw(scale, random) * image.height * image.width;
  const double quotient = ratio.low * std::pow(double{ratio.high} / ratio.low, random.uniform());
  return {nearest(std::sqrt(area * quotient)), nearest(std::sqrt(area / quotient))};
}

Rect draw_place(Size size, Size image, Random& random) {
  const auto y = static_cast<int>(random.below(image.height - size.height + 1));
  const auto x = static_cast<int>(random.below(image.width - size.width + 1));
  return {x, y, size.width, size.height};
}

void apply(const Resize& step, Sample& sample, Random& /*random*/) {
  sample.resize(resized(step, sample.size()), step.interpolation);
}

void apply(const MaxSide& step, Sample& sample, Random& /*random*/) {
  sample.resize(resized(step, sample.size()), step.interpolation);
}

void apply(const CenterCrop& step, Sample& sample, Random& /*random*/) {
  const auto margin = [](int spare) { return spare < 0 ? spare / 2 : nearest(spare / 2.0); };
  const auto [height, width] = step.size.both();
  sample.crop(
      {margin(sample.size().width - width), margin(sample.size().height - height), width, height});
}

void apply(const RandomCrop& step, Sample& sample, Random& random) {
  apply(PaddedCrop{step.size, 0}, sample, random);
}

void apply(const PaddedCrop& step, Sample& sample, Random& random) {
  const Size size = step.size.both();
  const Size padded(sample.size().height + 2 * step.padding,
                    sample.size().width + 2 * step.padding);
  if (size.height > padded.height || size.width > padded.width) {
    fail(
        "its image is {} x {}, too small for a random crop of {} x {}; put a resize before the "
        "crop",
        sample.size().height, sample.size().width, size.height, size.width);
  }
  const Rect place = draw_place(size, padded, random);
  sample.crop({place.x - step.padding, place.y - step.padding, size.width, size.height});
}

void apply(const RandomResizedCrop& step, Sample& sample, Random& random) {
  sample.crop(draw_resized_crop(step, sample.size(), random));
  sample.resize(step.size.both(), step.interpolation);
}

void apply(const Flip& step, Sample& sample, Random& random) {
  if (random.uniform() < step.probability) sample.flip(false);
}

void apply(const VerticalFlip& step, Sample& sample, Random& random) {
  if (random.uniform() < step.probability) sample.flip(true);
}

void apply(const Rotate& step, Sample& sample, Random& random) {
  sample.warp(AffineMap::rotation(-draw(step.degrees, random)).about(centre_of(sample.size())),
              step.interpolation);
}

void apply(const Affine& step, Sample& sample, Random& random) {
  const auto either_way = [&](float most) { return draw({-most, most}, random); };
  const Size size = sample.size();
  const AffineMap turn = AffineMap::rotation(either_way(step.degrees));
  const AffineMap shift{.shift = {std::nearbyint(either_way(step.translate) * size.width),
                                  std::nearbyint(either_way(step.translate) * size.height)}};
  const double scale = draw(step.scale, random);
  const AffineMap shape{.xx = scale,
                        .xy = -scale * std::tan(either_way(step.shear) * std::numbers::pi / 180),
                        .yy = scale};
  sample.warp(shift * (turn * shape).about(centre_of(size)), step.interpolation);
}

}  // namespace stoker
