#pragma once

#include <stoker/device/half.h>
#include <stoker/device/kernels/host_device.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace stoker::kernels {

template <class To, class From>
STOKER_SHARED To bits_as(From value) {
  To result;
  memcpy(&result, &value, sizeof(result));
  return result;
}

/// Drops the low `count` bits, rounding to nearest even.
STOKER_SHARED std::uint32_t round_off(std::uint32_t bits, int count) {
  return (bits + ((1U << (count - 1)) - 1) + ((bits >> count) & 1U)) >> count;
}

STOKER_SHARED BFloat16 to_bfloat16(float value) {
  const auto bits = bits_as<std::uint32_t>(value);
  return {
      static_cast<std::uint16_t>(std::isnan(value) ? (bits >> 16) | 0x40 : round_off(bits, 16))};
}

STOKER_SHARED Float16 to_float16(float value) {
  constexpr std::uint32_t exponent_gap = (127 - 15) << 23;
  const float size = fabsf(value);
  // Adding a half leaves a denormal's bits, rounded, at the bottom of the mantissa.
  const auto denormal = bits_as<std::uint32_t>(size + 0.5F) - bits_as<std::uint32_t>(0.5F);
  const auto normal = round_off(bits_as<std::uint32_t>(size) - exponent_gap, 13);
  const std::uint32_t beyond = std::isnan(size) ? 0x7e00 : 0x7c00;
  const auto bits = size < 0x1p-14F ? denormal : size < 0x1p16F ? normal : beyond;
  return {static_cast<std::uint16_t>(bits | ((bits_as<std::uint32_t>(value) >> 16) & 0x8000))};
}

STOKER_SHARED float to_float(Float16 value) {
  const std::uint32_t body = value.bits & 0x7fffU;
  const float size = body >= 0x7c00   ? bits_as<float>((body << 13) | 0x7f800000U)
                     : body >= 0x0400 ? bits_as<float>(body << 13) * 0x1p112F
                                      : static_cast<float>(body) * 0x1p-24F;
  return value.bits == body ? size : -size;
}

STOKER_SHARED float to_float(BFloat16 value) {
  return bits_as<float>(static_cast<std::uint32_t>(value.bits) << 16);
}

/// Defined for every value of every pair of element types, as `primitive::Copy` describes.
template <class To, class From>
STOKER_SHARED To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_class_v<From>) {
    return convert<To>(to_float(value));
  } else if constexpr (std::is_same_v<To, Float16>) {
    return to_float16(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr To low = std::numeric_limits<To>::min();
    constexpr To high = std::numeric_limits<To>::max();
    if (value >= static_cast<From>(high)) return high;
    if (value <= static_cast<From>(low)) return low;
    return std::isnan(value) ? To{} : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace stoker::kernels
