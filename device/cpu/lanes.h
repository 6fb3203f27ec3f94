#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

/// Lets a kernel be written once for eight channels at a time and for those left over: its value
/// type is `Lanes` or `float`, and both have the arithmetic operators, comparisons and `?:`.
namespace stoker::cpu {

inline constexpr int lane_count = 8;
using Lanes = float __attribute__((vector_size(lane_count * sizeof(float))));

/// Calls `visit(channel, zero of the value type)` until `channels` are covered.
template <class Visit>
[[gnu::always_inline]] inline void for_each_lanes(std::int64_t channels, const Visit& visit) {
  std::int64_t channel = 0;
  for (; channel + lane_count <= channels; channel += lane_count) visit(channel, Lanes{});
  for (; channel < channels; ++channel) visit(channel, 0.0F);
}

template <class T>
T load(const float* from) {
  T value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}

template <class T>
void store(float* to, T value) {
  // Unlike memcpy, this is known to change nothing but floats.
  using Unaligned [[gnu::aligned(alignof(float))]] = T;
  *reinterpret_cast<Unaligned*>(to) = value;
}

template <class T>
T load(const std::uint8_t* from) {
  if constexpr (std::is_same_v<T, float>) {
    return *from;
  } else {
    using Integers = std::int32_t __attribute__((vector_size(sizeof(Lanes))));
    const Integers whole{from[0], from[1], from[2], from[3], from[4], from[5], from[6], from[7]};
    return __builtin_convertvector(whole, Lanes);
  }
}

}  // namespace stoker::cpu
