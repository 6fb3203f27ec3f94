#pragma once

#include <stoker/device/kernels/host_device.h>
#include <stoker/device/primitives.h>
#include <stoker/device/shape.h>

#include <cstdint>

namespace stoker::kernels {

struct Range {
  int begin;
  int end;
};

/// A window sliding along one axis of an image.
struct SlidingAxis {
  primitive::Slide slide;
  int length;
  int places;

  SlidingAxis(const primitive::Slide& how, std::int64_t size)
      : slide(how), length(static_cast<int>(size)), places(static_cast<int>(how.places(size))) {}

  /// Where the window starts at `place`; negative in the padding.
  STOKER_SHARED int start(int place) const { return place * slide.stride - slide.padding; }

  /// The pixels under the window at `place`.
  STOKER_SHARED Range pixels_under(int place) const {
    const int first = start(place);
    return {first < 0 ? 0 : first, first + slide.size > length ? length : first + slide.size};
  }

  /// The places where the window covers `pixel`.
  STOKER_SHARED Range places_over(int pixel) const {
    const int padded = pixel + slide.padding;
    const int last = padded / slide.stride;
    return {padded < slide.size ? 0 : (padded - slide.size) / slide.stride + 1,
            last < places ? last + 1 : places};
  }
};

/// A window sliding over images N x H x W x C. One image has fewer than 2^31 elements.
struct Sliding {
  SlidingAxis rows;
  SlidingAxis columns;
  int channels;

  Sliding(const primitive::Window& window, const Shape& images)
      : rows(window.vertical, images[1]),
        columns(window.horizontal, images[2]),
        channels(static_cast<int>(images[3])) {}

  STOKER_SHARED int input_at(int y, int x) const { return (y * columns.length + x) * channels; }
  STOKER_SHARED int output_at(int y, int x) const { return (y * columns.places + x) * channels; }
  STOKER_SHARED std::int64_t input_size() const { return input_at(rows.length, 0); }
  STOKER_SHARED std::int64_t output_size() const { return output_at(rows.places, 0); }

  /// The number of pixel (y, x) within the window at (out_y, out_x).
  STOKER_SHARED int place_of(int out_y, int out_x, int y, int x) const {
    return (y - rows.start(out_y)) * columns.slide.size + x - columns.start(out_x);
  }

  /// Calls `visit(offset in the image, place in the window)` for each pixel under a window.
  template <class Visit>
  STOKER_SHARED void for_each_pixel(int out_y, int out_x, const Visit& visit) const {
    const Range ys = rows.pixels_under(out_y);
    const Range xs = columns.pixels_under(out_x);
    for (int y = ys.begin; y < ys.end; ++y) {
      for (int x = xs.begin; x < xs.end; ++x) visit(input_at(y, x), place_of(out_y, out_x, y, x));
    }
  }
};

/// The running maximum of x * sign. The first of equals wins, and any NaN makes the result NaN.
/// `T` is a float or a vector of them; each `?:` has a comparison of its own, since GCC falls back
/// to single floats when it has to keep or combine one.
template <class T>
struct Largest {
  T value;
  T place;
  T nan{};

  STOKER_SHARED void offer(T x, T where, T sign) {
    place = x * sign > value * sign ? where : place;
    value = x * sign > value * sign ? x : value;
    nan = x == x ? nan : x;  // NOLINT(misc-redundant-expression)
  }

  STOKER_SHARED T result() const { return value + nan; }
};

}  // namespace stoker::kernels
