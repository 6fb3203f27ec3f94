#pragma once

#include <stoker/device/kernels/values.h>

#include <cstdint>
#include <type_traits>

/// Lets a kernel be written once for a vector of channels and for those left over: its value type
/// is `Lanes` or `float`, and both have the arithmetic operators, comparisons and `?:`.
namespace stoker::cpu {

using kernels::load;
using kernels::store;

template <class T, int Count>
struct VectorOf {
  using Type [[gnu::vector_size(Count * sizeof(T))]] = T;
};

template <int Count>
using Lanes = VectorOf<float, Count>::Type;

template <int Count>
using Width = std::integral_constant<int, Count>;

/// Calls `visit(channel, zero of the value type)` until `channels` are covered.
template <int Count, class Visit>
void for_each_lanes(Width<Count> /*width*/, std::int64_t channels, const Visit& visit) {
  std::int64_t channel = 0;
  for (; channel + Count <= channels; channel += Count) visit(channel, Lanes<Count>{});
  if constexpr (Count > 8) {
    for (; channel + 8 <= channels; channel += 8) visit(channel, Lanes<8>{});
  }
  for (; channel < channels; ++channel) visit(channel, 0.0F);
}

/// As oneDNN sees it, so that ONEDNN_MAX_CPU_ISA=AVX2 holds back Stoker's own kernels too.
bool has_avx512();

template <class Body>
[[gnu::flatten]] void with_8_lanes(const Body body) {
  body(Width<8>{});
}

#ifdef __x86_64__
template <class Body>
[[gnu::flatten, gnu::target("arch=x86-64-v4")]] void with_16_lanes(const Body body) {
  body(Width<16>{});
}
#endif

/// Calls `body(width)`, compiled, with all that it calls, for this CPU's widest vectors.
template <class Body>
void with_lanes(const Body& body) {
#ifdef __x86_64__
  if (has_avx512()) return with_16_lanes(body);
#endif
  with_8_lanes(body);
}

}  // namespace stoker::cpu
