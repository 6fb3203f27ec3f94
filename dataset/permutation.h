#pragma once

#include <stoker/tensor/random.h>

#include <array>
#include <cstdint>
#include <span>

namespace stoker {

/// A random order of 0 to size - 1 that is computed rather than stored: it takes no memory, and any
/// stretch of it can be had at once, on any thread.
class Permutation {
 public:
  Permutation(std::int64_t size, Random random);

  /// Writes the values at positions `first` and onwards.
  void fill(std::int64_t first, std::span<std::int64_t> values) const;
  std::int64_t at(std::int64_t position) const;

 private:
  static constexpr int rounds = 8;

  /// A value as two digits: high * width_ + low.
  template <std::size_t Count>
  void mix(std::array<std::uint32_t, Count>& high, std::array<std::uint32_t, Count>& low) const;

  std::int64_t size_;
  std::uint32_t height_;
  std::uint32_t width_;
  std::array<std::uint32_t, rounds> keys_{};
};

}  // namespace stoker
