#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/transforms/mixer.h>
#include <stoker/dataset/transforms/rules.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/kernels/convert.h>

#include <cmath>

namespace stoker {
namespace {

/// The logarithm of a draw from the gamma distribution, by Marsaglia and Tsang's method. The
/// standard library's draws differ from one library to the next.
double log_gamma_draw(double shape, Random& random) {
  if (shape < 1) {
    const double larger = log_gamma_draw(shape + 1, random);
    return larger + std::log(1 - random.uniform()) / shape;
  }
  const double mode = shape - 1.0 / 3;
  while (true) {
    const double normal = random.normal();
    const double cube = std::pow(1 + normal / std::sqrt(9 * mode), 3);
    if (cube > 0 &&
        std::log(1 - random.uniform()) < normal * normal / 2 + mode * (1 - cube + std::log(cube))) {
      return std::log(mode * cube);
    }
  }
}

double beta_draw(double alpha, Random& random) {
  const double first = log_gamma_draw(alpha, random);
  return 1 / (1 + std::exp(log_gamma_draw(alpha, random) - first));
}

/// Calls `take(own, earlier)` on the same stretch of each image and of the one before it, as they
/// both were. The first image's is the last.
template <class T, class Take>
void with_earlier(const Tensor& images, std::int64_t offset, std::int64_t length,
                  const Take& take) {
  const Scratch scratch;
  const auto size = images.count() / images.size(0);
  T* const first = images.permute(images.layout().memory_order()).data<T>().data() + offset;
  T* const last = first + (images.size(0) - 1) * size;
  T* saved = Scratch::take<T>(length);
  std::copy_n(last, length, saved);
  for (T* own = last; own != first; own -= size) take(own, own - size);
  take(first, saved);
}

/// Each gives the share of an image that is still its own.
template <class T>
double blend(const Tensor& images, double share) {
  constexpr std::int64_t stretch = 16384;  // So that each is still in the cache for its second use.
  const auto size = images.count() / images.size(0);
  for (std::int64_t offset = 0; offset < size; offset += stretch) {
    const auto length = std::min(stretch, size - offset);
    with_earlier<T>(
        images, offset, length,
        [=, own_share = static_cast<float>(share)](T* __restrict own, const T* earlier) {
          for (std::int64_t i = 0; i < length; ++i) {
            const float value = kernels::convert<float>(own[i]) * own_share +
                                kernels::convert<float>(earlier[i]) * (1 - own_share);
            own[i] = kernels::convert<T>(std::is_integral_v<T> ? std::nearbyint(value) : value);
          }
        });
  }
  return share;
}

template <class T>
double paste(const Tensor& images, double share, Random& random) {
  const auto stretch = [&](std::int64_t side) {
    const auto middle = random.below(side);
    const auto half =
        static_cast<std::int64_t>(0.5 * std::sqrt(1 - share) * static_cast<double>(side));
    return std::pair(std::max<std::int64_t>(middle - half, 0), std::min(middle + half, side));
  };
  const auto height = images.size(-2);
  const auto width = images.size(-1);
  const auto [left, right] = stretch(width);
  const auto [top, bottom] = stretch(height);
  // Channels that are last widen each row; those that are first, and views, make more planes.
  const auto pixel = images.strides().back();
  const auto length = (right - left) * pixel;
  const auto size = images.count() / images.size(0);
  for (std::int64_t plane = 0; plane < size; plane += height * width * pixel) {
    for (auto y = top; y < bottom; ++y) {
      with_earlier<T>(images, plane + (y * width + left) * pixel, length,
                      [=](T* own, const T* earlier) { std::copy_n(earlier, length, own); });
    }
  }
  return 1 -
         static_cast<double>((right - left) * (bottom - top)) / static_cast<double>(height * width);
}

}  // namespace

Mixer::Mixer(const Transforms& transforms, const std::vector<Field>& fields, std::int64_t classes)
    : classes_(classes) {
  std::ranges::copy_if(transforms, std::back_inserter(choices_), is_one_of<MixUp, CutMix>);
  const auto has = [&](std::string_view name, const auto& suits) {
    return std::ranges::any_of(fields, [&](const Field& f) { return f.name == name && suits(f); });
  };
  if (!has("image", [](const Field& f) { return f.shape.rank() >= 2 && f.bytes() > 0; }) ||
      classes < 1 ||
      !has(
          "label", [](const Field& f) { return f.dtype == DType::Int64 && f.shape.rank() == 0; })) {
    fail(
        "mixup and cutmix need an image, one int64 label a sample, and the names of the classes, "
        "as in Dataset(records, classes) or a stream's member classes");
  }
  for (const char* name : {"mask", "boxes", "keypoints"}) {
    if (has(name, [](const Field&) { return true; })) {
      fail("mixup and cutmix cannot mix the field '{}'", name);
    }
  }
}

void Mixer::mix(const Tensor& images, std::span<const std::int64_t> labels, float* shares,
                Random random) const {
  const Transform& choice = choices_[random.below(std::ssize(choices_))];
  const auto own = static_cast<float>(visit_dtype(images.dtype(), [&]<class T>(T) {
    if (const auto* mixup = std::get_if<MixUp>(&choice)) {
      return blend<T>(images, beta_draw(mixup->alpha, random));
    }
    return paste<T>(images, beta_draw(std::get<CutMix>(choice).alpha, random), random);
  }));
  for (const auto label : labels) {
    if (label < 0 || label >= classes_) {
      fail("the label {} is none of the {} classes", label, classes_);
    }
  }
  std::fill_n(shares, std::ssize(labels) * classes_, 0.0F);
  for (std::size_t i = 0; i < labels.size(); ++i, shares += classes_) {
    shares[labels[i]] += own;
    shares[labels[(i > 0 ? i : labels.size()) - 1]] += 1 - own;
  }
}

}  // namespace stoker
