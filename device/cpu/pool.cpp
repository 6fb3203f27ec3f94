#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/lanes.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/cpu/pool.h>
#include <stoker/device/kernels/map_formulas.h>

#include <array>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

namespace stoker::cpu {
namespace {

using kernels::Sliding;

// Places go between bytes and floats by way of integers, which is the path that compilers
// vectorise.

template <class T>
T load_places(const std::uint8_t* from) {
  constexpr int count = kernels::lanes_of<T>;
  const auto whole = [&]<int... I>(std::integer_sequence<int, I...>) {
    return typename VectorOf<std::int32_t, count>::Type{from[I]...};
  }(std::make_integer_sequence<int, count>{});
  return std::bit_cast<T>(__builtin_convertvector(whole, Lanes<count>));
}

template <class T>
void store_places(std::uint8_t* to, T value) {
  constexpr int count = kernels::lanes_of<T>;
  const auto whole = __builtin_convertvector(std::bit_cast<Lanes<count>>(value),
                                             typename VectorOf<std::int32_t, count>::Type);
  const auto bytes = __builtin_convertvector(whole, typename VectorOf<std::uint8_t, count>::Type);
  std::memcpy(to, &bytes, count);
}

/// The pixels under one window.
struct Taps {
  static constexpr int most = 256;
  int count = 0;
  std::array<int, most> offsets;
  std::array<float, most> places;

  void list(const Sliding& sliding, int y, int x) {
    count = 0;
    sliding.for_each_pixel(y, x, [&](int offset, int place) {
      offsets[count] = offset;
      places[count++] = static_cast<float>(place);
    });
  }
};

/// Calls `visit(offset in the output, offset to add to the taps, taps, their count)` for each
/// window of output row `y`. Windows clear of the padding share their taps, and the commonest
/// counts are compile-time constants, so that the loops over them unroll.
template <class Visit>
void for_each_window(const Sliding& sliding, int y, const Visit& visit) {
  const auto& columns = sliding.columns;
  const int step = columns.slide.stride * sliding.channels;
  Taps taps;
  for (int x = 0; x < columns.places;) {
    taps.list(sliding, y, x);
    const int whole_until = (columns.length - columns.slide.size - columns.start(x));
    const bool whole = columns.start(x) >= 0 && whole_until >= 0;
    const int alike = whole ? whole_until / columns.slide.stride + 1 : 1;
    const auto visit_all = [&](auto count) {
      for (int i = 0; i < alike; ++i) visit(sliding.output_at(y, x + i), i * step, taps, count);
    };
    if (taps.count == 4) {
      visit_all(std::integral_constant<int, 4>{});
    } else {
      visit_all(taps.count);
    }
    x += alike;
  }
}

void pool_row(const Sliding& sliding, int y, const float* x, const float* signs, float* values,
              std::uint8_t* places) {
  with_lanes([=](auto width) {
    for_each_window(sliding, y, [&](int output, int shift, const Taps& taps, auto count) {
      for_each_lanes(width, sliding.channels, [&]<class T>(std::int64_t c, T zero) {
        const float* window = x + shift + c;
        const T sign = load<T>(signs + c);
        kernels::Largest<T> largest{load<T>(window + taps.offsets[0]), zero + taps.places[0]};
        for (int i = 1; i < count; ++i) {
          largest.offer(load<T>(window + taps.offsets[i]), taps.places[i] - zero, sign);
        }
        store(values + output + c, largest.result());
        store_places(places + output + c, largest.place);
      });
    });
  });
}

}  // namespace

void add_pool_gradient(const Sliding& sliding, const float* dy, const std::uint8_t* places,
                       const float* gain, float* dx) {
  with_lanes([=](auto width) {
    for (int y = 0; y < sliding.rows.places; ++y) {
      for_each_window(sliding, y, [&](int output, int shift, const Taps& taps, auto count) {
        for_each_lanes(width, sliding.channels, [&]<class T>(std::int64_t c, T zero) {
          const T gradient = load<T>(dy + output + c) * load<T>(gain + c);
          const T place = load_places<T>(places + output + c);
          for (int i = 0; i < count; ++i) {
            float* pixel = dx + shift + taps.offsets[i] + c;
            store(pixel, load<T>(pixel) + (place == taps.places[i] ? gradient : zero));
          }
        });
      });
    }
  });
}

template <>
void run(const primitive::MaxPool& op, const Call& call) {
  const Sliding sliding(op.window, call.input_shape(0));
  std::vector<float> signs(sliding.channels, 1.0F);
  for (int c = 0; call.input_count() > 1 && c < sliding.channels; ++c) {
    signs[c] = kernels::formula<primitive::MapOp::Sign>(call.input(1)[c], 0, 0);
  }
  const int row_size = sliding.output_at(1, 0);
  const auto rows = call.input_shape(0)[0] * sliding.rows.places;
  parallel_ranges(rows, rows_per_task(row_size), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) {
      const auto image = row / sliding.rows.places;
      pool_row(sliding, static_cast<int>(row % sliding.rows.places),
               call.input(0) + image * sliding.input_size(), signs.data(),
               call.output(0) + image * sliding.output_size(),
               call.output<std::uint8_t>(1) + image * sliding.output_size());
    }
  });
}

template <>
void run(const primitive::MaxPoolGrad& op, const Call& call) {
  const Sliding sliding(op.window, call.output_shape(0));
  const std::vector<float> ones(sliding.channels, 1.0F);
  const auto size = sliding.input_size();
  parallel_ranges(call.output_shape(0)[0], rows_per_task(size), [&](auto begin, auto end) {
    for (auto image = begin; image < end; ++image) {
      const auto pooled = image * sliding.output_size();
      float* dx = call.output(0) + image * size;
      std::fill_n(dx, size, 0.0F);
      add_pool_gradient(sliding, call.input(0) + pooled, call.input<std::uint8_t>(1) + pooled,
                        ones.data(), dx);
    }
  });
}

}  // namespace stoker::cpu
