#pragma once

#include <stoker/tensor/tensor.h>

#include <cstdint>
#include <limits>
#include <type_traits>

namespace stoker::image {

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  int right() const { return x + width; }
  int bottom() const { return y + height; }
};

struct Extent {
  int channels = 0;
  int height = 0;
  int width = 0;

  /// Of a shape C x H x W, or H x W. Throws past the pixel limit.
  static Extent of(const Shape& shape);

  std::int64_t area() const { return std::int64_t{height} * width; }
  std::int64_t count() const { return area() * channels; }
  Shape shape() const { return {channels, height, width}; }
};

/// Throws unless an image of this size has pixels, and no more than the limit.
void check_size(std::int64_t width, std::int64_t height);

/// A view of an image in memory. Steps count elements; a channel step of 0 repeats a grey channel.
struct Pixels : Extent {
  DType dtype = DType::UInt8;
  std::byte* data = nullptr;
  std::int64_t channel_step = 0;
  std::int64_t row_step = 0;
  std::int64_t pixel_step = 0;

  // With no memory given, these take scratch.
  static Pixels planar(Extent extent, DType dtype, std::byte* memory = nullptr);
  static Pixels interleaved(Extent extent, DType dtype, std::byte* memory = nullptr);

  std::int64_t bytes() const { return count() * size_of(dtype); }
  /// Whether each pixel's channels lie together.
  bool is_interleaved() const { return channel_step < pixel_step; }
  /// Rows for columns.
  Pixels transposed() const;
  Pixels cropped(Rect region) const;

  template <class T = std::uint8_t>
  T* at(int channel, int y = 0, int x = 0) const {
    return reinterpret_cast<T*>(data) + channel * channel_step + y * row_step + x * pixel_step;
  }
};

/// The value of white.
template <class T>
inline constexpr float white = std::is_integral_v<T> ? std::numeric_limits<T>::max() : 1;

/// The types that images are worked on in.
inline bool is_pixel_type(DType dtype) {
  return dtype == DType::UInt8 || dtype == DType::UInt16 || dtype == DType::Float32;
}

/// As `visit_dtype`, for those.
template <class Visitor>
decltype(auto) visit_pixel_type(DType dtype, const Visitor& visitor) {
  if (dtype == DType::UInt8) return visitor(std::uint8_t{});
  if (dtype == DType::UInt16) return visitor(std::uint16_t{});
  return visitor(float{});
}

/// What white is in any type: 1, but for uint8 and uint16.
inline float white_of(DType dtype) {
  return visit_pixel_type(dtype, []<class T>(T) { return white<T>; });
}

}  // namespace stoker::image
