#pragma once

#include <stoker/device/cpu/lanes.h>
#include <stoker/device/half.h>

#include <immintrin.h>

#include <array>
#include <cstring>
#include <utility>

/// What the resampler needs of 8 and 16 floats that the compiler does not do well by itself.
namespace stoker::image {

using cpu::Lanes;

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define STOKER_AVX512 [[gnu::target("arch=x86-64-v4")]] inline

template <class T, int Count>
using Vector = cpu::VectorOf<T, Count>::Type;

template <class V>
V load_as(const void* memory) {
  V value;
  std::memcpy(&value, memory, sizeof(value));
  return value;
}

inline Lanes<8> widen(const std::uint8_t* from, cpu::Width<8> /*width*/) {
  return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}
inline Lanes<8> widen(const std::uint16_t* from, cpu::Width<8> /*width*/) {
  return _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(load_as<__m128i>(from)));
}
STOKER_AVX512 Lanes<16> widen(const std::uint8_t* from, cpu::Width<16> /*width*/) {
  return _mm512_maskz_cvtepi32_ps(-1, _mm512_maskz_cvtepu8_epi32(-1, load_as<__m128i>(from)));
}
STOKER_AVX512 Lanes<16> widen(const std::uint16_t* from, cpu::Width<16> /*width*/) {
  return _mm512_maskz_cvtepi32_ps(-1, _mm512_maskz_cvtepu16_epi32(-1, load_as<__m256i>(from)));
}
template <int Count>
Lanes<Count> widen(const float* from, cpu::Width<Count> /*width*/) {
  return load_as<Lanes<Count>>(from);
}

/// a * b + c, rounded once whatever the compiler's settings.
inline Lanes<8> fused(Lanes<8> a, float b, Lanes<8> c) {
  return _mm256_fmadd_ps(a, _mm256_set1_ps(b), c);
}
STOKER_AVX512 Lanes<16> fused(Lanes<16> a, float b, Lanes<16> c) {
  return _mm512_fmadd_ps(a, _mm512_set1_ps(b), c);
}

/// The nearest whole number from 0 to `top`.
inline Lanes<8> to_level(Lanes<8> x, float top) {
  return _mm256_round_ps(_mm256_min_ps(_mm256_max_ps(x, Lanes<8>{}), _mm256_set1_ps(top)), 8);
}
STOKER_AVX512 Lanes<16> to_level(Lanes<16> x, float top) {
  x = _mm512_maskz_min_ps(-1, _mm512_maskz_max_ps(-1, x, Lanes<16>{}), _mm512_set1_ps(top));
  return _mm512_maskz_roundscale_ps(-1, x, 8);
}

// Each gives a vector of the second argument's type. For integers, `x` holds values that fit.
inline auto narrow(Lanes<8> x, std::uint16_t /*type*/) {
  const __m256i whole = _mm256_cvtps_epi32(x);
  return _mm_packus_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
}
inline auto narrow(Lanes<8> x, std::uint8_t /*type*/) {
  return _mm_cvtsi128_si64(_mm_packus_epi16(narrow(x, std::uint16_t{}), __m128i{}));
}
inline auto narrow(Lanes<8> x, Float16 /*type*/) { return _mm256_cvtps_ph(x, 0); }
STOKER_AVX512 auto narrow(Lanes<16> x, std::uint16_t /*type*/) {
  return _mm512_maskz_cvtepi32_epi16(-1, _mm512_maskz_cvtps_epi32(-1, x));
}
STOKER_AVX512 auto narrow(Lanes<16> x, std::uint8_t /*type*/) {
  return _mm512_maskz_cvtepi32_epi8(-1, _mm512_maskz_cvtps_epi32(-1, x));
}
STOKER_AVX512 auto narrow(Lanes<16> x, Float16 /*type*/) { return _mm512_maskz_cvtps_ph(-1, x, 0); }
template <class V>
V narrow(V x, float /*type*/) {
  return x;
}
template <class V>
auto narrow(V x, BFloat16 /*type*/) {
  constexpr int count = sizeof(V) / sizeof(float);
  const auto bits = load_as<Vector<std::uint32_t, count>>(&x);
  const auto rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  return __builtin_convertvector(rounded, Vector<std::uint16_t, count>);
}

/// A store that does not read its cache line first, nor keep it. `to` is aligned to the vector.
inline void stream(void* to, Lanes<8> x) { _mm256_stream_ps(static_cast<float*>(to), x); }
STOKER_AVX512 void stream(void* to, Lanes<16> x) { _mm512_stream_ps(static_cast<float*>(to), x); }

/// Exchanges the blocks of `Block` lanes that lie off the diagonal of each pair of blocks.
template <int Block, class V, int... Lane>
void swap_blocks(V& a, V& b, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int count = sizeof...(Lane);
  const V low =
      __builtin_shufflevector(a, b, ((Lane & Block) != 0 ? count + Lane - Block : Lane)...);
  b = __builtin_shufflevector(a, b, ((Lane & Block) != 0 ? count + Lane : Lane + Block)...);
  a = low;
}

template <int Block = 1, class V, std::size_t Count>
void transpose(std::array<V, Count>& rows) {
#pragma GCC unroll 16
  for (std::size_t i = 0; i < Count; ++i) {
    if ((i & Block) != 0) continue;
    swap_blocks<Block>(rows[i], rows[i + Block], std::make_integer_sequence<int, Count>());
  }
  if constexpr (2 * Block < Count) transpose<2 * Block>(rows);
}

#undef STOKER_AVX512

}  // namespace stoker::image
