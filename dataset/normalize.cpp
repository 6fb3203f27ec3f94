#include <stoker/dataset/internal/normalizer.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/kernels/convert.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/random.h>

#include <algorithm>
#include <cmath>

namespace stoker {
namespace {

/// An image is C x H x W. Anything else counts as one channel.
std::int64_t channels_of(const Field& field) {
  return field.shape.rank() == 3 ? field.shape[0] : 1;
}

double full_scale(DType dtype) {
  return dtype == DType::UInt8 ? 255 : dtype == DType::UInt16 ? 65535 : 1;
}

Normalize imagenet_statistics(std::int64_t channels) {
  if (channels == 3) return {{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};
  return {{0.449F}, {0.226F}};
}

template <class T>
void scale_and_shift(const T* __restrict x, float* __restrict y, std::int64_t count, float scale,
                     float shift) {
  for (std::int64_t i = 0; i < count; ++i) y[i] = fmaf(kernels::convert<float>(x[i]), scale, shift);
}

/// `value` rounded at the place of the fourth digit of `unit`.
float rounded_like(double value, double unit) {
  const double step = std::pow(10.0, std::floor(std::log10(unit)) - 3);
  return static_cast<float>(std::round(value / step) * step);
}

}  // namespace

void check_statistics(const Normalize& normalize) {
  const auto is_finite = [](float value) { return std::isfinite(value); };
  if (normalize.mean.size() != normalize.deviation.size() ||
      !std::ranges::all_of(normalize.mean, is_finite) ||
      !std::ranges::all_of(normalize.deviation, [&](float d) { return is_finite(d) && d > 0; })) {
    fail(
        "'{}' is wrong: give the means and then as many positive deviations, as in "
        "normalize=0.5:0.25",
        Transforms{normalize});
  }
}

Normalizer::Normalizer(const Normalize& normalize, Field field) : field_(std::move(field)) {
  check_statistics(normalize);
  const auto channels = channels_of(field_);
  const auto [mean, deviation] = normalize.mean.empty() ? imagenet_statistics(channels) : normalize;
  if (mean.size() != 1 && std::ssize(mean) != channels) {
    fail("normalize has statistics for {} channels, but the data has {}", mean.size(), field_);
  }
  channel_size_ = field_.shape.count() / std::ssize(mean);
  for (std::size_t c = 0; c < mean.size(); ++c) {
    scale_.push_back(static_cast<float>(1 / (full_scale(field_.dtype) * deviation[c])));
    shift_.push_back(-mean[c] / deviation[c]);
  }
}

std::optional<Normalizer> Normalizer::of(const Transforms& transforms, const Dataset& dataset) {
  if (transforms.empty()) return std::nullopt;
  if (transforms.size() > 1) fail("the transforms '{}' normalize more than once", transforms);
  return Normalizer(std::get<Normalize>(transforms.front()), dataset.field("image"));
}

void Normalizer::apply(const std::byte* sample, float* result) const {
  visit_dtype(field_.dtype, [&]<class T>(T) {
    for (std::int64_t c = 0; c < std::ssize(scale_); ++c) {
      scale_and_shift(reinterpret_cast<const T*>(sample) + c * channel_size_,
                      result + c * channel_size_, channel_size_, scale_[c], shift_[c]);
    }
  });
}

std::function<Tensor(const Tensor&)> Normalizer::on(Device device) const {
  const Shape shape = scale_.size() == 1 ? Shape{} : Shape{std::ssize(scale_), 1, 1};
  return [scale = Tensor::from(scale_, shape).to(device),
          shift = Tensor::from(shift_, shape).to(device)](const Tensor& images) {
    return multiply_add(images, scale, shift);
  };
}

Normalize measure_normalize(const Dataset& dataset) {
  const Field& field = dataset.field("image");
  if (dataset.size() == 0 || field.bytes() == 0) fail("there are no images to measure");
  const auto channels = channels_of(field);
  const auto pixels = field.shape.count() / channels;
  const auto samples = std::min<std::int64_t>(dataset.size(), 10'000);
  const auto stretch = dataset.size() / samples;
  // Sums about each channel's first value, which a large mean cannot swamp.
  std::vector<double> centre(channels);
  std::vector<double> sum(channels);
  std::vector<double> squares(channels);
  Random random;
  for (std::int64_t i = 0; i < samples; ++i) {
    // A random one from each stretch: a fixed step could fall in with the order of the classes.
    const auto index = i * dataset.size() / samples + random.below(stretch);
    const Tensor image = dataset.get(index)["image"].to(DType::Float32);
    for (std::int64_t c = 0; c < channels; ++c) {
      const auto values = image.data<float>().subspan(c * pixels, pixels);
      if (i == 0) centre[c] = values[0];
      for (const float value : values) {
        sum[c] += value - centre[c];
        squares[c] += (value - centre[c]) * (value - centre[c]);
      }
      if (!std::isfinite(squares[c])) fail("sample {} holds NaN or infinity", index);
    }
  }
  Normalize result;
  const auto count = static_cast<double>(samples * pixels);
  const double scale = full_scale(field.dtype);
  for (std::int64_t c = 0; c < channels; ++c) {
    const double offset = sum[c] / count;
    const double variance = squares[c] / count - offset * offset;
    const double deviation = variance > 0 ? std::sqrt(variance) / scale : 1;
    result.mean.push_back(rounded_like((centre[c] + offset) / scale, deviation));
    result.deviation.push_back(rounded_like(deviation, deviation));
  }
  return result;
}

}  // namespace stoker
