#pragma once

#include <stoker/device/kernels/host_device.h>

#include <cstdint>

/// Shared kernels are generic in their value type `T`: a float, or on the CPU a vector of floats
/// that stands for neighbouring channels.
namespace stoker::kernels {

template <class T>
inline constexpr int lanes_of = sizeof(T) / sizeof(float);  // NOLINT(bugprone-sizeof-expression)

template <class T>
struct [[gnu::packed, gnu::aligned(alignof(float))]] Unaligned {
  T value;
};

template <class T>
STOKER_SHARED T load(const float* from) {
  if constexpr (lanes_of<T> == 1) {
    return *from;
  } else {
    return reinterpret_cast<const Unaligned<T>*>(from)->value;
  }
}

/// Takes its lanes `stride` apart.
template <class T>
STOKER_SHARED T gather(const float* from, [[maybe_unused]] std::int64_t stride) {
  if constexpr (lanes_of<T> == 1) {
    return *from;
  } else {
    T value{};
    for (int i = 0; i < lanes_of<T>; ++i) value[i] = from[i * stride];
    return value;
  }
}

template <class T>
STOKER_SHARED void store(float* to, T value) {
  if constexpr (lanes_of<T> == 1) {
    *to = value;
  } else {
    reinterpret_cast<Unaligned<T>*>(to)->value = value;
  }
}

}  // namespace stoker::kernels
