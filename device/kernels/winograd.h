#pragma once

#include <stoker/device/kernels/values.h>
#include <stoker/device/primitives.h>
#include <stoker/device/shape.h>

#include <array>
#include <cstdint>

/// Winograd's F(4x4, 3x3), after Lavin and Gray: a 6x6 tile of input gives a 4x4 tile of output
/// with 36 multiplications in place of 144. Tiles and filters are transformed into 36 planes, each
/// plane is one matrix product over the channels, and the results are transformed back.
namespace stoker::kernels::winograd {

inline constexpr int planes = 36;

// The interpolation points are 0, +-a, +-b and infinity. These round less than the usual 1 and 2.
inline constexpr float a = 0.625F;
inline constexpr float b = 1.5F;
inline constexpr float a2 = a * a;
inline constexpr float b2 = b * b;
inline constexpr float at_0 = 1 / (a2 * b2);
inline constexpr float at_a = 1 / (2 * a2 * (a2 - b2));
inline constexpr float at_b = 1 / (2 * b2 * (b2 - a2));

// The transforms along one axis.

struct FromInput {
  template <class T>
  STOKER_SHARED std::array<T, 6> operator()(const std::array<T, 6>& d) const {
    const T even_a = d[4] - b2 * d[2];
    const T odd_a = d[3] - b2 * d[1];
    const T even_b = d[4] - a2 * d[2];
    const T odd_b = d[3] - a2 * d[1];
    return {d[4] - (a2 + b2) * d[2] + a2 * b2 * d[0],
            even_a + a * odd_a,
            even_a - a * odd_a,
            even_b + b * odd_b,
            even_b - b * odd_b,
            d[5] - (a2 + b2) * d[3] + a2 * b2 * d[1]};
  }
};

struct FromFilter {
  template <class T>
  STOKER_SHARED std::array<T, 6> operator()(const std::array<T, 3>& g) const {
    const T even_a = g[0] + a2 * g[2];
    const T even_b = g[0] + b2 * g[2];
    return {at_0 * g[0],
            at_a * (even_a + a * g[1]),
            at_a * (even_a - a * g[1]),
            at_b * (even_b + b * g[1]),
            at_b * (even_b - b * g[1]),
            g[2]};
  }
};

struct ToOutput {
  template <class T>
  STOKER_SHARED std::array<T, 4> operator()(const std::array<T, 6>& m) const {
    const T even_a = m[1] + m[2];
    const T odd_a = m[1] - m[2];
    const T even_b = m[3] + m[4];
    const T odd_b = m[3] - m[4];
    return {m[0] + even_a + even_b, a * odd_a + b * odd_b, a2 * even_a + b2 * even_b,
            m[5] + a * a2 * odd_a + b * b2 * odd_b};
  }
};

/// The transpose of `ToOutput`.
struct FromOutputGradient {
  template <class T>
  STOKER_SHARED std::array<T, 6> operator()(const std::array<T, 4>& y) const {
    const T even_a = y[0] + a2 * y[2];
    const T odd_a = y[1] + a2 * y[3];
    const T even_b = y[0] + b2 * y[2];
    const T odd_b = y[1] + b2 * y[3];
    return {y[0], even_a + a * odd_a, even_a - a * odd_a, even_b + b * odd_b, even_b - b * odd_b,
            y[3]};
  }
};

/// The transpose of `FromFilter`.
struct ToFilterGradient {
  template <class T>
  STOKER_SHARED std::array<T, 3> operator()(const std::array<T, 6>& m) const {
    const T even_a = at_a * (m[1] + m[2]);
    const T even_b = at_b * (m[3] + m[4]);
    return {at_0 * m[0] + even_a + even_b, at_a * a * (m[1] - m[2]) + at_b * b * (m[3] - m[4]),
            m[5] + a2 * even_a + b2 * even_b};
  }
};

/// Applies a transform along both axes of the square `read(row, column)`, of side `Side`.
template <class T, int Side, class Transform, class Read, class Write>
STOKER_SHARED void transform_square(Transform transform, const Read& read, const Write& write) {
  std::array<decltype(transform(std::array<T, Side>{})), Side> rows;
  STOKER_UNROLL
  for (int i = 0; i < Side; ++i) {
    std::array<T, Side> row;
    STOKER_UNROLL
    for (int j = 0; j < Side; ++j) row[j] = read(i, j);
    rows[i] = transform(row);
  }
  constexpr int side = std::tuple_size_v<typename decltype(rows)::value_type>;
  STOKER_UNROLL
  for (int j = 0; j < side; ++j) {
    std::array<T, Side> column;
    STOKER_UNROLL
    for (int i = 0; i < Side; ++i) column[i] = rows[i][j];
    const auto result = transform(column);
    STOKER_UNROLL
    for (int i = 0; i < side; ++i) write(i, j, result[i]);
  }
}

/// One value from each plane: plane p has it at `first + p * stride`.
struct Fibre {
  float* first;
  std::int64_t stride;

  template <class T>
  STOKER_SHARED auto reader() const {
    return [*this](int i, int j) { return load<T>(first + (i * 6 + j) * stride); };
  }
  STOKER_SHARED auto writer() const {
    return [*this](int i, int j, auto value) { store(first + (i * 6 + j) * stride, value); };
  }
};

/// A square of pixels, which may reach past its image.
struct Square {
  std::int64_t origin;  // The offset of its first pixel, whether or not that exists.
  int row_stride;
  int channels;
  unsigned rows;  // A bit for each row and each column that exists.
  unsigned columns;

  STOKER_SHARED bool has(int i, int j) const { return ((rows >> i) & (columns >> j) & 1U) != 0; }
  STOKER_SHARED std::int64_t at(int i, int j) const {
    return origin + (i * row_stride + j * channels);
  }

  template <class T>
  STOKER_SHARED auto reader(const float* images) const {
    return [*this, images](int i, int j) { return has(i, j) ? load<T>(images + at(i, j)) : T{}; };
  }
  STOKER_SHARED auto writer(float* images) const {
    return [*this, images](int i, int j, auto value) {
      if (has(i, j)) store(images + at(i, j), value);
    };
  }
};

/// How a convolution from images `x` to images `y` is cut into tiles.
class Tiling {
 public:
  /// `backward` is the convolution that gives an input gradient: `x` is then dy, and `y` is dx.
  Tiling(const primitive::Window& window, const Shape& x, const Shape& y, bool backward)
      : x_{static_cast<int>(x[1]), static_cast<int>(x[2]), static_cast<int>(x[3])},
        y_{static_cast<int>(y[1]), static_cast<int>(y[2]), static_cast<int>(y[3])},
        top_(backward ? 2 - window.vertical.padding : window.vertical.padding),
        left_(backward ? 2 - window.horizontal.padding : window.horizontal.padding),
        down_(static_cast<int>(ceil_div(y[1], 4))),
        across_(static_cast<int>(ceil_div(y[2], 4))),
        count_(y[0] * down_ * across_),
        backward_(backward) {}

  /// Whether the method applies, and is likely to beat a direct convolution: the transforms must
  /// be shared by enough channels and tiles, and the tiles must be mostly inside the images.
  static bool suits(const primitive::Window& window, const Shape& x, const Shape& y) {
    const auto is_plain = [](const primitive::Slide& s) {
      return s.size == 3 && s.stride == 1 && s.padding <= 2;
    };
    const auto tiles = ceil_div(y[1], 4) * ceil_div(y[2], 4);
    return is_plain(window.vertical) && is_plain(window.horizontal) && x[3] >= 16 && y[3] >= 16 &&
           y[0] * tiles >= 64 && y[1] * y[2] >= 9 * tiles;
  }

  STOKER_SHARED std::int64_t count() const { return count_; }
  STOKER_SHARED int inputs() const { return x_.channels; }
  STOKER_SHARED int outputs() const { return y_.channels; }

  /// Tiles past the last have no pixels, so they read as zeros and write nothing.
  STOKER_SHARED Square input(std::int64_t tile) const { return square(x_, tile, top_, left_); }
  STOKER_SHARED Square output(std::int64_t tile) const { return square(y_, tile, 0, 0); }

  /// Transforms the filters from `input` to `output` onwards into `fibre`.
  template <class T>
  STOKER_SHARED void from_filter(const float* filters, int input, int output, Fibre fibre) const {
    const std::int64_t width = backward_ ? y_.channels : x_.channels;
    const auto read = [&](int i, int j) {
      return backward_ ? load<T>(filters + (input * 9 + 8 - (i * 3 + j)) * width + output)
                       : gather<T>(filters + (output * 9 + i * 3 + j) * width + input, 9 * width);
    };
    transform_square<T, 3>(FromFilter{}, read, fibre.writer());
  }

  /// Writes the gradients of the filters from `input` onwards to `output`.
  template <class T>
  STOKER_SHARED void to_filter_gradient(Fibre fibre, int input, int output, float* filters) const {
    const std::int64_t width = x_.channels;
    transform_square<T, 6>(ToFilterGradient{}, fibre.reader<T>(), [&](int i, int j, T value) {
      store(filters + (output * 9 + i * 3 + j) * width + input, value);
    });
  }

 private:
  struct Images {
    int height;
    int width;
    int channels;
  };

  STOKER_SHARED static unsigned existing(int first, int length) {
    const int before = first < 0 ? -first : 0;
    const int end = length - first < 0 ? 0 : length - first > 6 ? 6 : length - first;
    return ((1U << end) - 1) >> before << before;
  }

  STOKER_SHARED Square square(const Images& images, std::int64_t tile, int top, int left) const {
    const auto band = static_cast<unsigned>(tile) / across_;
    const int row = static_cast<int>(band % down_) * 4 - top;
    const int column = static_cast<int>(static_cast<unsigned>(tile) % across_) * 4 - left;
    const std::int64_t image = band / down_;
    return {((image * images.height + row) * images.width + column) * images.channels,
            images.width * images.channels, images.channels,
            tile < count_ ? existing(row, images.height) : 0, existing(column, images.width)};
  }

  Images x_;
  Images y_;
  int top_;
  int left_;
  int down_;
  int across_;
  std::int64_t count_;
  bool backward_;
};

// The transforms of one tile. `images` points at the channel in hand of the first pixel.

template <class T>
STOKER_SHARED void from_input(const Square& square, const float* images, Fibre fibre) {
  transform_square<T, 6>(FromInput{}, square.reader<T>(images), fibre.writer());
}

template <class T>
STOKER_SHARED void from_output_gradient(const Square& square, const float* images, Fibre fibre) {
  transform_square<T, 4>(FromOutputGradient{}, square.reader<T>(images), fibre.writer());
}

template <class T>
STOKER_SHARED void to_output(Fibre fibre, const Square& square, float* images) {
  transform_square<T, 6>(ToOutput{}, fibre.reader<T>(), square.writer(images));
}

}  // namespace stoker::kernels::winograd
