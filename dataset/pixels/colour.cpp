#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/pixels/colour.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace stoker::image {
namespace {

bool is_colour(const Pixels& image) { return image.channels == 3 || image.channels == 4; }

/// Calls `visit` with the values of each channel but alpha.
template <class Visit>
void for_each_plane(const Pixels& image, const Visit& visit) {
  visit_pixel_type(image.dtype, [&]<class T>(T) {
    for (int c = 0; c < (is_colour(image) ? 3 : image.channels); ++c) {
      visit(std::span(image.at<T>(c), image.area()));
    }
  });
}

/// Integers are rounded down, as in torchvision and Pillow.
template <class T>
T clipped(float value) {
  return static_cast<T>(std::min(std::max(value, 0.0F), white<T>));
}

template <class T>
T rounded(float value) {
  return static_cast<T>(std::is_integral_v<T> ? value + 0.5F : value);
}

/// Moves each value towards `other(i)`, or away from it for a factor above 1.
template <class T, class Other>
void blend(std::span<T> plane, float factor, const Other other) {
#pragma omp simd
  for (std::size_t i = 0; i < plane.size(); ++i) {
    const float base = other(i);
    plane[i] = clipped<T>(base + factor * (plane[i] - base));
  }
}

template <class T>
void grey_line(const T* red, std::int64_t channel_step, auto step, T* grey, int width) {
#pragma omp simd
  for (int x = 0; x < width; ++x) {
    const T* pixel = red + x * step;
    grey[x] = rounded<T>(0.299F * pixel[0] + 0.587F * pixel[channel_step] +
                         0.114F * pixel[2 * channel_step]);
  }
}

template <class T>
void turn_hues(T* __restrict reds, T* __restrict greens, T* __restrict blues, std::int64_t count,
               float turn) {
  for (std::int64_t i = 0; i < count; ++i) {
    const float r = reds[i];
    const float g = greens[i];
    const float b = blues[i];
    const float high = std::max(r, std::max(g, b));
    const float range = high - std::min(r, std::min(g, b));
    // In sixths of the circle, from red through green and blue.
    const float rise = high == r ? g - b : high == g ? b - r + 2 * range : r - g + 4 * range;
    const float hue = rise / std::max(range, 1e-20F) + 6 * turn;
    const auto value = [=](float own_hue) {
      const float apart = hue - own_hue;
      const float distance = std::abs(apart - 6 * std::nearbyint(apart / 6));
      return rounded<T>(high - range * std::min(std::max(distance - 1, 0.0F), 1.0F));
    };
    reds[i] = value(0);
    greens[i] = value(2);
    blues[i] = value(4);
  }
}

/// Which of 256 levels a value is at.
template <class T>
int level_of(T value) {
  if constexpr (std::is_integral_v<T>) {
    return value >> (8 * (sizeof(T) - 1));
  } else {
    return value > 0 ? static_cast<int>(std::min(value, 1.0F) * 255.999F) : 0;
  }
}

}  // namespace

Pixels to_grey(const Pixels& rgb) {
  const Pixels grey = Pixels::planar({1, rgb.height, rgb.width}, rgb.dtype);
  visit_pixel_type(rgb.dtype, [&]<class T>(T) {
    for (int y = 0; y < rgb.height; ++y) {
      const auto line = [&](auto step) {
        grey_line(rgb.at<T>(0, y), rgb.channel_step, step, grey.at<T>(0, y), rgb.width);
      };
      rgb.pixel_step == 1 ? line(std::integral_constant<int, 1>()) : line(rgb.pixel_step);
    }
  });
  return grey;
}

void adjust_brightness(const Pixels& image, float factor) {
  for_each_plane(image, [&](auto plane) { blend(plane, factor, [](auto) { return 0.0F; }); });
}

void adjust_contrast(const Pixels& image, float factor) {
  const Scratch scratch;
  const Pixels grey = is_colour(image) ? to_grey(image) : image;
  double total = 0;
  for_each_plane(grey, [&]<class T>(std::span<T> plane) {
    total += std::accumulate(plane.begin(), plane.end(),
                             std::conditional_t<std::is_integral_v<T>, std::int64_t, double>{});
  });
  const auto mean = static_cast<float>(total / static_cast<double>(grey.count()));
  for_each_plane(image, [&](auto plane) { blend(plane, factor, [=](auto) { return mean; }); });
}

void adjust_saturation(const Pixels& image, float factor) {
  if (!is_colour(image)) return;
  const Scratch scratch;
  const Pixels grey = to_grey(image);
  for_each_plane(image, [&]<class T>(std::span<T> plane) {
    blend(plane, factor, [values = grey.at<T>(0)](auto i) { return values[i]; });
  });
}

void adjust_sharpness(const Pixels& image, float factor) {
  const std::int64_t width = image.width;
  for_each_plane(image, [&]<class T>(std::span<T> plane) {
    const Scratch scratch;
    T* before = Scratch::take<T>(std::ssize(plane));
    std::ranges::copy(plane, before);
    for (int y = 1; width > 2 && y + 1 < image.height; ++y) {
      blend(plane.subspan(y * width + 1, width - 2), factor,
            [row = before + y * width + 1, width](auto x) {
              const auto three = [](const T* middle) {
                return 1.0F * middle[-1] + middle[0] + middle[1];
              };
              return rounded<T>((three(row + x - width) + three(row + x) + three(row + x + width) +
                                 4.0F * row[x]) /
                                13);
            });
    }
  });
}

void adjust_hue(const Pixels& image, float turn) {
  if (!is_colour(image)) return;
  visit_pixel_type(image.dtype, [&]<class T>(T) {
    turn_hues(image.at<T>(0), image.at<T>(1), image.at<T>(2), image.area(), turn);
  });
}

void posterize(const Pixels& image, int bits) {
  for_each_plane(image, [bits]<class T>(std::span<T> plane) {
    for (T& value : plane) {
      if constexpr (std::is_integral_v<T>) {
        value &= ~0U << (8 * sizeof(T) - bits);
      } else {
        value = static_cast<float>(level_of(value) & ~0U << (8 - bits)) / 256;
      }
    }
  });
}

void solarize(const Pixels& image, float threshold) {
  for_each_plane(image, [threshold]<class T>(std::span<T> plane) {
    for (T& value : plane) {
      value = value >= threshold * white<T> ? static_cast<T>(white<T>) - value : value;
    }
  });
}

void autocontrast(const Pixels& image) {
  for_each_plane(image, []<class T>(std::span<T> plane) {
    T low = plane[0];
    T high = plane[0];
    for (const T value : plane) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
    if (low == high) return;
    const float range = high - low;
    for (T& value : plane) value = clipped<T>((value - low) * white<T> / range);
  });
}

void equalize(const Pixels& image) {
  for_each_plane(image, []<class T>(std::span<T> plane) {
    std::array<std::int64_t, 256> counts{};
    for (const T value : plane) ++counts[level_of(value)];
    const auto brightest =
        *std::find_if(counts.rbegin(), counts.rend(), [](auto n) { return n > 0; });
    const auto step = (std::ssize(plane) - brightest) / 255;
    if (step == 0) return;
    std::array<T, 256> values{};
    std::int64_t darker = step / 2;
    for (int level = 0; level < 256; darker += counts[level++]) {
      values[level] = static_cast<T>(
          static_cast<float>(std::min<std::int64_t>(darker / step, 255)) * (white<T> / 255));
    }
    for (T& value : plane) value = values[level_of(value)];
  });
}

}  // namespace stoker::image
