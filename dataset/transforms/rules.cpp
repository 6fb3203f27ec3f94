#include <stoker/dataset/transforms/rules.h>
#include <stoker/device/internal/fail.h>

#include <cmath>

namespace stoker {
namespace {

constexpr float huge = 1e6F;

bool within(float value, float low, float high) { return value >= low && value <= high; }

/// Above 0, in order, and no higher than `most`.
bool is_positive(Range range, float most = huge) {
  return range.low > 0 && within(range.high, range.low, most);
}

template <class T>
bool has_valid_arguments(const T& t) {
  bool valid = true;
  if constexpr (requires { t.size; })
    valid &= within(t.size.height, 1, huge) && within(t.size.width, 0, huge);
  if constexpr (requires { t.probability; }) valid &= within(t.probability, 0, 1);
  if constexpr (requires { t.alpha; }) valid &= t.alpha > 0 && t.alpha <= huge;
  if constexpr (requires { t.ratio; }) valid &= is_positive(t.ratio) && is_positive(t.scale, 1);
  if constexpr (std::same_as<T, Rotate> || std::same_as<T, Affine> ||
                std::same_as<T, TrivialAugment>) {
    valid &= t.interpolation != Interpolation::Bicubic;
  }
  if constexpr (std::same_as<T, MaxSide>) {
    valid &= within(t.side, 1, huge);
  } else if constexpr (std::same_as<T, PaddedCrop>) {
    valid &= within(t.padding, 0, huge);
  } else if constexpr (std::same_as<T, Rotate>) {
    valid &= within(t.degrees.low, -huge, t.degrees.high) && t.degrees.high <= huge;
  } else if constexpr (std::same_as<T, Affine>) {
    valid &= within(t.degrees, 0, huge) && within(t.translate, 0, 1) && is_positive(t.scale) &&
             within(t.shear, 0, 89);
  } else if constexpr (std::same_as<T, Grayscale>) {
    valid &= t.channels == 1 || t.channels == 3;
  } else if constexpr (std::same_as<T, ColorJitter>) {
    valid &= within(t.brightness, 0, huge) && within(t.contrast, 0, huge) &&
             within(t.saturation, 0, huge) && within(t.hue, 0, 0.5F);
  } else if constexpr (std::same_as<T, RandomErasing>) {
    valid &= std::isfinite(t.value);
  } else if constexpr (std::same_as<T, ToType>) {
    valid &= is_floating(t.dtype) && t.dtype != DType::Float64;
  } else if constexpr (std::same_as<T, Normalize>) {
    valid &= t.mean.size() == t.deviation.size() &&
             std::ranges::all_of(t.mean, [](float m) { return std::isfinite(m); }) &&
             std::ranges::all_of(t.deviation, [](float d) { return std::isfinite(d) && d > 0; });
  }
  return valid;
}

}  // namespace

bool is_valid(const Transform& transform) {
  return std::visit([](const auto& t) { return has_valid_arguments(t); }, transform);
}

void check_transforms(const Transforms& transforms) {
  bool normalised = false;
  bool mixed = false;
  for (const auto& transform : transforms) {
    if (!is_valid(transform)) refuse_arguments(transform);
    if (normalised && is_one_of<Normalize>(transform)) {
      fail("the transforms '{}' normalize more than once", transforms);
    }
    if (normalised && is_one_of<ColorJitter, TrivialAugment>(transform)) {
      fail("'{}' works on colours from black to white, so put it before normalize",
           Transforms{transform});
    }
    if (mixed && !is_one_of<MixUp, CutMix, Normalize, ToType, ChannelsLast>(transform)) {
      fail("mixup and cutmix work on whole batches, so put '{}' before them",
           Transforms{transform});
    }
    normalised |= is_one_of<Normalize>(transform);
    mixed |= is_one_of<MixUp, CutMix>(transform);
  }
}

bool fixes_size(const Transforms& transforms) {
  return has_any<CenterCrop, RandomCrop, PaddedCrop, RandomResizedCrop>(transforms) ||
         std::ranges::any_of(transforms, [](const Transform& t) {
           return is_one_of<Resize>(t) && std::get<Resize>(t).size.width != 0;
         });
}

Size resized(const Resize& resize, Size image) {
  if (resize.size.width != 0) return resize.size;
  const int side = resize.size.height;
  const auto [shorter, longer] = std::minmax(image.height, image.width);
  const auto other = static_cast<int>(
      std::min<std::int64_t>(std::int64_t{side} * longer / shorter, INT32_MAX / 2));
  return image.width <= image.height ? Size(other, side) : Size(side, other);
}

Size resized(const MaxSide& limit, Size image) {
  const double factor =
      std::min(static_cast<double>(limit.side) / std::max(image.height, image.width), 1.0);
  const auto scaled = [&](int side) {
    return std::max(static_cast<int>(std::lround(side * factor)), 1);
  };
  return {scaled(image.height), scaled(image.width)};
}

int allowed_shrink(const Transforms& transforms, Size image) {
  // Decoding straight to the target's size is visibly sharper or softer than a resize, and decoding
  // to twice that size is not.
  constexpr double surplus = 2;
  const auto first =
      std::ranges::find_if_not(transforms, is_one_of<Flip, VerticalFlip, ChannelsLast>);
  if (first == transforms.end()) return 1;
  const auto room_for = [&]<class T>(const T& t) -> double {
    if constexpr (std::same_as<T, Resize> || std::same_as<T, MaxSide>) {
      const Size target = resized(t, image);
      const double room =
          std::min(1.0 * image.height / target.height, 1.0 * image.width / target.width);
      return t.interpolation == Interpolation::Nearest ? 1 : room / surplus;
    } else if constexpr (std::same_as<T, RandomResizedCrop>) {
      // The average crop keeps the surplus, and the smallest as many pixels as the target has.
      const double area = 1.0 * image.height * image.width;
      const auto side = [&](double share) {
        return std::min<double>({std::sqrt(area * share), 1.0 * image.height, 1.0 * image.width});
      };
      const double room =
          std::min(side(t.scale.low), side((t.scale.low + t.scale.high) / 2) / surplus);
      return t.interpolation == Interpolation::Nearest
                 ? 1
                 : room / std::max(t.size.height, t.size.width);
    }
    return 1;
  };
  const double room = std::visit(room_for, *first);
  return room >= 8 ? 8 : room >= 4 ? 4 : room >= 2 ? 2 : 1;
}

Transforms without_augmentation(const Transforms& transforms) {
  constexpr double usual_crop = 0.875;  // As in resize=256,center_crop=224.
  Transforms result;
  for (const auto& transform : transforms) {
    if (const auto* crop = std::get_if<RandomResizedCrop>(&transform)) {
      // Training squeezes crops that are about square into the target, whatever its proportions.
      const auto [height, width] = crop->size.both();
      const auto widened = [](int side) {
        return static_cast<int>(std::lround(side / usual_crop));
      };
      result.emplace_back(
          Resize{{widened(height), width != height ? widened(width) : 0}, crop->interpolation});
      result.emplace_back(CenterCrop{crop->size});
    } else if (const auto* random = std::get_if<RandomCrop>(&transform)) {
      result.emplace_back(CenterCrop{random->size});
    } else if (const auto* padded = std::get_if<PaddedCrop>(&transform)) {
      result.emplace_back(CenterCrop{padded->size});
    } else if (is_one_of<Resize, MaxSide, CenterCrop, Grayscale, Normalize, ToType, ChannelsLast,
                         CustomTransform>(transform)) {
      result.push_back(transform);
    }
  }
  return result;
}

}  // namespace stoker
