#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/pixels/warp.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace stoker::image {
namespace {

/// With a border of zeros, one wide before and two after, so that no read needs a check.
template <class T>
Pixels with_border(const Pixels& source) {
  const Pixels padded =
      Pixels::planar({source.channels, source.height + 3, source.width + 3}, source.dtype);
  std::fill_n(padded.at<T>(0), padded.count(), T{});
  for (int c = 0; c < source.channels; ++c) {
    for (int y = 0; y < source.height; ++y) {
      std::copy_n(source.at<T>(c, y), source.width, padded.at<T>(c, y + 1, 1));
    }
  }
  return padded;
}

/// Where each pixel of a row comes from: the one above and to the left, and how far past it.
struct Origins {
  int* place;
  float* across;
  float* down;

  explicit Origins(int width)
      : place(Scratch::take<int>(width)),
        across(Scratch::take<float>(width)),
        down(Scratch::take<float>(width)) {}

  void find(Point first, Point step, Extent frame) const {
#pragma omp simd
    for (int i = 0; i < frame.width; ++i) {
      const double x = std::min(std::max(0.0, first.x + i * step.x), frame.width + 1.0);
      const double y = std::min(std::max(0.0, first.y + i * step.y), frame.height + 1.0);
      place[i] = static_cast<int>(y) * (frame.width + 3) + static_cast<int>(x);
      across[i] = static_cast<float>(x - static_cast<int>(x));
      down[i] = static_cast<float>(y - static_cast<int>(y));
    }
  }
};

template <class T>
void take_nearest(const T* plane, const int* place, T* row, int width) {
  for (int i = 0; i < width; ++i) row[i] = plane[place[i]];
}

template <class T>
void take_blend(const T* plane, const Origins origins, T* row, int width) {
#pragma omp simd
  for (int i = 0; i < width; ++i) {
    const T* above = plane + origins.place[i];
    const T* below = above + width + 3;
    const float upper = above[0] + origins.across[i] * (above[1] - above[0]);
    const float lower = below[0] + origins.across[i] * (below[1] - below[0]);
    row[i] = static_cast<T>(upper + origins.down[i] * (lower - upper) +
                            (std::is_integral_v<T> ? 0.5F : 0));
  }
}

}  // namespace

AffineMap AffineMap::rotation(double degrees) {
  const double angle = degrees * std::numbers::pi / 180;
  return {std::cos(angle), -std::sin(angle), std::sin(angle), std::cos(angle)};
}

AffineMap AffineMap::operator*(const AffineMap& first) const {
  return {xx * first.xx + xy * first.yx, xx * first.xy + xy * first.yy,
          yx * first.xx + yy * first.yx, yx * first.xy + yy * first.yy, (*this)(first.shift)};
}

AffineMap AffineMap::about(Point centre) const {
  return AffineMap{.shift = centre} * *this * AffineMap{.shift = {-centre.x, -centre.y}};
}

AffineMap AffineMap::inverse() const {
  const double determinant = xx * yy - xy * yx;
  return AffineMap{yy / determinant, -xy / determinant, -yx / determinant, xx / determinant} *
         AffineMap{.shift = {-shift.x, -shift.y}};
}

Pixels warp(const Pixels& source, const AffineMap& map, Interpolation interpolation) {
  const Pixels target = Pixels::planar(source, source.dtype);
  const Scratch scratch;
  const bool nearest = interpolation == Interpolation::Nearest;
  const double past_border = nearest ? 1 : 0.5;
  const AffineMap back = AffineMap{.shift = {past_border, past_border}} * map.inverse();
  const Origins origins(source.width);
  visit_pixel_type(source.dtype, [&]<class T>(T) {
    const Pixels padded = with_border<T>(source);
    for (int y = 0; y < source.height; ++y) {
      origins.find(back({0.5, y + 0.5}), {back.xx, back.yx}, source);
      for (int c = 0; c < source.channels; ++c) {
        if (nearest) {
          take_nearest(padded.at<T>(c), origins.place, target.at<T>(c, y), source.width);
        } else {
          take_blend(padded.at<T>(c), origins, target.at<T>(c, y), source.width);
        }
      }
    }
  });
  return target;
}

}  // namespace stoker::image
