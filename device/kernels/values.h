#pragma once

#include <stoker/device/kernels/host_device.h>

#include <cstdint>

/// Shared kernels are generic in their value type `T`: a float, or on the CPU a vector of floats
/// that stands for neighbouring channels.
namespace stoker::kernels {

template <class T>
struct [[gnu::packed, gnu::aligned(alignof(float))]] Unaligned {
  T value;
};

template <class T>
STOKER_SHARED T load(const float* from) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return *from;
  } else {
    return reinterpret_cast<const Unaligned<T>*>(from)->value;
  }
}

/// Takes its lanes `stride` apart.
template <class T>
STOKER_SHARED T gather(const float* from, [[maybe_unused]] std::int64_t stride) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return *from;
  } else {
    T value{};
    for (int i = 0; i < int{sizeof(T) / sizeof(float)}; ++i) value[i] = from[i * stride];
    return value;
  }
}

template <class T>
STOKER_SHARED void store(float* to, T value) {
  if constexpr (sizeof(T) == sizeof(float)) {
    *to = value;
  } else {
    reinterpret_cast<Unaligned<T>*>(to)->value = value;
  }
}

}  // namespace stoker::kernels
