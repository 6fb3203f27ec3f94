#pragma once

#include <stoker/dataset/pixels/pixels.h>
#include <stoker/dataset/transform.h>

namespace stoker::image {

/// Pixel (0, 0) covers the square from (0, 0) to (1, 1), and y runs downwards.
struct Point {
  double x = 0;
  double y = 0;
};

/// Takes (x, y) to (xx * x + xy * y, yx * x + yy * y) + shift.
struct AffineMap {
  double xx = 1;
  double xy = 0;
  double yx = 0;
  double yy = 1;
  Point shift = {};

  /// Clockwise, as the image is seen.
  static AffineMap rotation(double degrees);

  Point operator()(Point p) const {
    return {xx * p.x + xy * p.y + shift.x, yx * p.x + yy * p.y + shift.y};
  }
  /// This map after `first`.
  AffineMap operator*(const AffineMap& first) const;
  /// With `centre` in the origin's place.
  AffineMap about(Point centre) const;
  AffineMap inverse() const;
};

/// A planar image with no gaps, moved by `map` within its own frame, in scratch. What comes in from
/// outside is 0. The interpolation is nearest or bilinear.
Pixels warp(const Pixels& source, const AffineMap& map, Interpolation interpolation);

}  // namespace stoker::image
