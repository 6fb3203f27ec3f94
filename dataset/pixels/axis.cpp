#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/pixels/axis.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace stoker::image {
namespace {

float triangle(float x) { return std::max(1 - std::abs(x), 0.0F); }

/// Keys's kernel with a = -1/2, which is Pillow's bicubic.
float cubic(float x) {
  x = std::abs(x);
  if (x < 1) return (1.5F * x - 2.5F) * x * x + 1;
  return x < 2 ? ((-0.5F * x + 2.5F) * x - 4) * x + 2 : 0;
}

}  // namespace

bool Axis::is_identity(int input_length) const {
  return can_resize() && size() == input_length && window_.step * output_.step == 1;
}

void Axis::crop(int start, int length) {
  output_ = {output_.at(start), output_.step, length};
  shown_begin_ = std::clamp(shown_begin_ - start, 0, length);
  shown_end_ = std::clamp(shown_end_ - start, 0, length);
}

void Axis::flip() {
  output_ = {output_.at(size() - 1), -output_.step, size()};
  shown_begin_ = size() - std::exchange(shown_end_, size() - shown_begin_);
}

void Axis::resize(int length, Interpolation interpolation) {
  window_ = {window_.at(output_.start), window_.step * output_.step, size()};
  resized_ = length == size() ? 0 : length;
  interpolation_ = interpolation;
  output_ = {0, 1, length};
  shown_end_ = length;
}

Taps Axis::taps(int shrink) const {
  const double stretch = resized_ > 0 ? static_cast<double>(window_.length) / resized_ : 1;
  const bool blends = resized_ > 0 && interpolation_ != Interpolation::Nearest;
  const bool is_cubic = interpolation_ == Interpolation::Bicubic;
  // When shrinking, the filter widens to cover every input, which is the antialiasing.
  const double width = std::max(stretch / shrink, 1.0);
  const double reach = is_cubic ? 2 * width : width;
  const int lowest = std::min(window_.start, window_.at(window_.length - 1));
  const int low = lowest / shrink;
  const int high = (lowest + window_.length - 1) / shrink + 1;
  const int count = blends ? std::min(static_cast<int>(std::ceil(2 * reach)), high - low) : 1;

  const auto offset_of = [&](int i) { return (output_.at(i) + 0.5) * stretch; };
  const auto centre_of = [&](int i) {
    return (window_.step > 0 ? lowest + offset_of(i) : window_.start + 1 - offset_of(i)) / shrink;
  };
  const auto first_of = [&](int i) {
    const int wanted = blends ? static_cast<int>(std::floor(centre_of(i) - reach + 0.5))
                              : window_.at(static_cast<int>(offset_of(i))) / shrink;
    return std::clamp(wanted, low, high - count);
  };

  auto* first = Scratch::take<int>(size());
  auto* weights = Scratch::take<float>(std::int64_t{size()} * count);
  std::fill_n(first, size(), 0);
  std::fill_n(weights, std::int64_t{size()} * count, 0.0F);
  if (shown_begin_ >= shown_end_) return {count, low, low + count, first, weights};
  const auto [begin, last] = std::minmax({first_of(shown_begin_), first_of(shown_end_ - 1)});
  const auto unit = static_cast<float>(1 / width);
  for (int i = shown_begin_; i < shown_end_; ++i) {
    first[i] = first_of(i) - begin;
    float* own = weights + std::int64_t{i} * count;
    if (!blends) {
      own[0] = 1;
      continue;
    }
    const auto distance = static_cast<float>(begin + first[i] + 0.5 - centre_of(i));
    float total = 0;
    for (int tap = 0; tap < count; ++tap) {
      const float x = (distance + static_cast<float>(tap)) * unit;
      total += own[tap] = is_cubic ? cubic(x) : triangle(x);
    }
    for (int tap = 0; tap < count; ++tap) own[tap] /= total;
  }
  return {count, begin, last + count, first, weights};
}

}  // namespace stoker::image
