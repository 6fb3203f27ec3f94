#pragma once

#include <cstdint>

namespace stoker {

/// Scrambles 64 bits; one to one. The constants are those of SplitMix64 (Steele, Lea and Flood).
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// A seeded stream of random numbers that is the same with every compiler and on every machine.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed = 0) : state_(scramble(seed + step)) {}

  /// An independent stream for each key. It does not advance this one.
  constexpr Random fork(std::uint64_t key) const { return Random(scramble(state_) ^ key); }

  constexpr std::uint64_t bits() { return scramble(state_ += step); }
  /// From 0 up to, but not including, `limit`, which is positive.
  constexpr std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(limit));
  }
  /// From 0 up to, but not including, 1.
  constexpr double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  /// These let it serve `std::shuffle` and the like, whose results may differ between libraries.
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }
  constexpr result_type operator()() { return bits(); }

  /// With mean 0 and deviation 1.
  double normal();

 private:
  static constexpr std::uint64_t step = 0x9e3779b97f4a7c15;
  std::uint64_t state_;
};

}  // namespace stoker
