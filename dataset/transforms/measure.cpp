#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/pixels/pixels.h>
#include <stoker/dataset/transform.h>
#include <stoker/device/internal/fail.h>

#include <cmath>

namespace stoker {
namespace {

/// Of one channel, in units of white.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;  // About the mean, so that a large one cannot swamp them.

  void merge(const Moments& other) {
    const double gap = other.mean - mean;
    const double share = other.count / (count + other.count);
    squares += other.squares + gap * gap * count * share;
    mean += gap * share;
    count += other.count;
  }
};

std::vector<Moments> moments_of(const Tensor& image) {
  if (image.count() == 0) fail("there are no pixels to measure");
  const double white = image::white_of(image.dtype());
  const Tensor values = image.to(DType::Float32).contiguous();
  std::vector<Moments> channels(Field{"", image.dtype(), image.shape()}.channels());
  const auto size = image.count() / std::ssize(channels);
  const float* next = values.data<float>().data();
  for (auto& channel : channels) {
    double sum = 0;
    double squares = 0;
    const double first = *next;
#pragma omp simd reduction(+ : sum, squares)
    for (std::int64_t i = 0; i < size; ++i) {
      sum += next[i] - first;
      squares += (next[i] - first) * (next[i] - first);
    }
    const auto count = static_cast<double>(size);
    channel = {count, (first + sum / count) / white,
               (squares - sum * sum / count) / (white * white)};
    next += size;
  }
  return channels;
}

/// `value` rounded at the place of the fourth digit of `unit`.
float rounded_like(double value, double unit) {
  const double step = std::pow(10.0, std::floor(std::log10(unit)) - 3);
  return static_cast<float>(std::round(value / step) * step);
}

}  // namespace

Normalize measure_normalize(const Dataset& dataset, const Transforms& before) {
  const auto indices =
      spread_indices(dataset.size(), dataset.field("image").varies() ? 500 : 10'000);
  if (indices.empty()) fail("there are no images to measure");
  auto images = in_parallel(indices, [&](std::int64_t index) {
    std::vector<Moments> channels;
    try {
      channels = moments_of(get_transformed(dataset, index, before)["image"]);
    } catch (const SampleError&) {
      return channels;  // It is a loader's to raise or skip.
    }
    for (const auto& channel : channels) {
      if (!std::isfinite(channel.squares)) fail("sample {} holds NaN or infinity", index);
    }
    return channels;
  });
  std::erase_if(images, [](const auto& channels) { return channels.empty(); });
  if (images.empty()) get_transformed(dataset, indices[0], before);  // For its error.
  Normalize result;
  for (std::size_t c = 0; c < images.at(0).size(); ++c) {
    Moments all;
    for (const auto& channels : images) all.merge(channels.at(c));
    const double deviation = all.squares > 0 ? std::sqrt(all.squares / all.count) : 1;
    result.mean.push_back(rounded_like(all.mean, deviation));
    result.deviation.push_back(rounded_like(deviation, deviation));
  }
  return result;
}

}  // namespace stoker
