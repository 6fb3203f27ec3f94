#include <stoker/dataset/pixels/colour.h>
#include <stoker/dataset/transforms/steps.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/kernels/convert.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace stoker {

using image::AffineMap;
using image::Picture;
using image::Pixels;

namespace {

void make_grey(Picture& picture, int channels) {
  const int own = picture.extent().channels;
  if (own == 1 && channels == 1) return;
  if (own != 1 && own != 3) fail("its image has {} channels, and grayscale takes 1 or 3", own);
  Pixels grey = own == 3 ? to_grey(picture.edit()) : picture.edit();
  grey.channels = channels;
  grey.channel_step = 0;
  picture = Picture(grey);
}

}  // namespace

void apply(const Grayscale& step, Sample& sample, Random& /*random*/) {
  make_grey(sample.image(), step.channels);
}

void apply(const RandomGrayscale& step, Sample& sample, Random& random) {
  if (random.uniform() < step.probability) {
    make_grey(sample.image(), sample.image().extent().channels);
  }
}

void apply(const ColorJitter& step, Sample& sample, Random& random) {
  struct Change {
    void (*adjust)(const Pixels&, float);
    Range range;
  };
  const auto about_one = [](float most) { return Range{std::max(1 - most, 0.0F), 1 + most}; };
  std::array<Change, 4> changes{{{image::adjust_brightness, about_one(step.brightness)},
                                 {image::adjust_contrast, about_one(step.contrast)},
                                 {image::adjust_saturation, about_one(step.saturation)},
                                 {image::adjust_hue, {-step.hue, step.hue}}}};
  for (int i = 3; i > 0; --i) std::swap(changes.at(i), changes.at(random.below(i + 1)));
  for (const auto& [adjust, range] : changes) {
    if (range.low < range.high) {
      adjust(sample.image().edit(), static_cast<float>(draw(range, random)));
    }
  }
}

void apply(const RandomErasing& step, Sample& sample, Random& random) {
  if (random.uniform() >= step.probability) return;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const auto [height, width] = draw_sides(sample.size(), step.scale, step.ratio, random);
    if (height >= sample.size().height || width >= sample.size().width) continue;
    const image::Rect place = draw_place({height, width}, sample.size(), random);
    const Pixels hole = sample.image().edit().cropped(place);
    return image::visit_pixel_type(hole.dtype, [&]<class T>(T) {
      for (int c = 0; c < hole.channels; ++c) {
        for (int y = 0; y < hole.height; ++y) {
          std::fill_n(hole.at<T>(c, y), hole.width, kernels::convert<T>(step.value));
        }
      }
    });
  }
}

void apply(const TrivialAugment& step, Sample& sample, Random& random) {
  constexpr int operations = 14;
  constexpr int strongest = 30;
  const auto operation = random.below(operations);
  const auto strength = static_cast<float>(random.below(strongest + 1)) / strongest;
  const float amount = random.below(2) == 0 ? strength : -strength;
  const float factor = 1 + 0.99F * amount;
  const double shift = std::trunc(32 * amount);
  const image::Point centre{sample.size().width / 2.0, sample.size().height / 2.0};
  const auto warp = [&](const AffineMap& map) { sample.warp(map, step.interpolation); };
  const auto pixels = [&] { return sample.image().edit(); };
  // clang-format off
  switch (operation) {
    case 0: return warp({.xy = 0.99 * amount});
    case 1: return warp({.yx = 0.99 * amount});
    case 2: return warp({.shift = {shift, 0}});
    case 3: return warp({.shift = {0, shift}});
    case 4: return warp(AffineMap::rotation(135 * amount).about(centre));
    case 5: return adjust_brightness(pixels(), factor);
    case 6: return adjust_saturation(pixels(), factor);
    case 7: return adjust_contrast(pixels(), factor);
    case 8: return adjust_sharpness(pixels(), factor);
    case 9: return posterize(pixels(), static_cast<int>(std::lround(8 - 6 * strength)));
    case 10: return solarize(pixels(), 1 - strength);
    case 11: return autocontrast(pixels());
    case 12: return equalize(pixels());
    default: return;  // The image as it is.
  }
  // clang-format on
}

}  // namespace stoker
