#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/transforms/normalizer.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/kernels/convert.h>

#include <cmath>

namespace stoker {
namespace {

const Normalize& imagenet_statistics(int channels) {
  // Never destroyed, since a loader's workers may run on while the program exits.
  static const auto& colour = *new Normalize{{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};
  static const auto& averages = *new Normalize{{0.449F}, {0.226F}};
  return channels == 3 ? colour : averages;
}

template <class T>
void scale_and_shift(const T* __restrict x, float* __restrict y, std::int64_t count, float scale,
                     float shift) {
  for (std::int64_t i = 0; i < count; ++i) y[i] = fmaf(kernels::convert<float>(x[i]), scale, shift);
}

}  // namespace

image::Levels Normalizer::levels(const Normalize& normalize, DType dtype, int channels) {
  const auto& [mean, deviation] =
      normalize.mean.empty() ? imagenet_statistics(channels) : normalize;
  const auto count = mean.size();
  if (count != 1 && std::ssize(mean) != channels) {
    fail("normalize has statistics for {} channels, but the images have {}", count, channels);
  }
  auto* scale = Scratch::take<float>(2 * std::ssize(mean));
  float* shift = scale + count;
  for (std::size_t c = 0; c < count; ++c) {
    scale[c] = static_cast<float>(1 / (double{image::white_of(dtype)} * deviation[c]));
    shift[c] = -mean[c] / deviation[c];
  }
  return {{scale, count}, {shift, count}};
}

Normalizer::Normalizer(const Normalize& normalize, const Field& field) : field_(field) {
  const Scratch scratch;
  const auto [scale, shift] = levels(normalize, field.dtype, field.channels());
  scale_.assign(scale.begin(), scale.end());
  shift_.assign(shift.begin(), shift.end());
  if (!field.varies()) channel_size_ = field.shape.count() / std::ssize(scale_);
}

void Normalizer::apply(const std::byte* sample, float* result) const {
  visit_dtype(field_.dtype, [&]<class T>(T) {
    for (std::int64_t c = 0; c < std::ssize(scale_); ++c) {
      scale_and_shift(reinterpret_cast<const T*>(sample) + c * channel_size_,
                      result + c * channel_size_, channel_size_, scale_[c], shift_[c]);
    }
  });
}

detail::ChannelLevels Normalizer::levels_on(Device device) const {
  const Shape shape = scale_.size() == 1 ? Shape{} : Shape{std::ssize(scale_), 1, 1};
  return {Tensor::from(scale_, shape).to(device), Tensor::from(shift_, shape).to(device)};
}

}  // namespace stoker
