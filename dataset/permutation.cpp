#include <stoker/dataset/permutation.h>
#include <stoker/device/shape.h>

#include <algorithm>
#include <cmath>

// A Feistel network permutes a grid that just holds `size` cells; a value that lands in the spare
// cells is sent through again. Users' orders depend on every constant here.
namespace stoker {
namespace {

constexpr std::int64_t least_side = 8;  // Smaller grids mix poorly.

/// (digit + hash(other)) mod `limit`. The hash is Wellons's lowbias32.
std::uint32_t shifted(std::uint32_t digit, std::uint32_t other, std::uint32_t limit) {
  other = (other ^ (other >> 16)) * 0x7feb352dU;
  other = (other ^ (other >> 15)) * 0x846ca68bU;
  const auto sum = digit + static_cast<std::uint32_t>((std::uint64_t{other} * limit) >> 32);
  return std::min(sum, sum - limit);
}

}  // namespace

Permutation::Permutation(std::int64_t size, Random random)
    : size_(size),
      height_(std::max(static_cast<std::int64_t>(std::sqrt(size)), least_side)),
      width_(std::max(ceil_div(size, height_), least_side)) {
  for (auto& key : keys_) key = static_cast<std::uint32_t>(random.bits());
}

template <std::size_t Count>
void Permutation::mix(std::array<std::uint32_t, Count>& high,
                      std::array<std::uint32_t, Count>& low) const {
  for (int round = 0; round < rounds; round += 2) {
    for (std::size_t i = 0; i < Count; ++i) {
      high[i] = shifted(high[i], low[i] ^ keys_[round], height_);
      low[i] = shifted(low[i], high[i] ^ keys_[round + 1], width_);
    }
  }
}

std::int64_t Permutation::at(std::int64_t position) const {
  std::array high{static_cast<std::uint32_t>(position / width_)};
  std::array low{static_cast<std::uint32_t>(position % width_)};
  const auto value = [&] { return std::int64_t{high[0]} * width_ + low[0]; };
  do {
    mix(high, low);
  } while (value() >= size_);
  return value();
}

void Permutation::fill(std::int64_t first, std::span<std::int64_t> values) const {
  constexpr std::size_t group = 32;  // Mixed together, in SIMD.
  auto next_high = static_cast<std::uint32_t>(first / width_);
  auto next_low = static_cast<std::uint32_t>(first % width_);
  for (std::size_t done = 0; done < values.size(); done += group) {
    const auto count = std::min(group, values.size() - done);
    std::array<std::uint32_t, group> high{};
    std::array<std::uint32_t, group> low{};
    for (std::size_t i = 0; i < count; ++i) {
      high[i] = next_high;
      low[i] = next_low++;
      if (next_low == width_) {
        next_low = 0;
        ++next_high;
      }
    }
    mix(high, low);
    for (std::size_t i = 0; i < count; ++i) {
      const auto value = std::int64_t{high[i]} * width_ + low[i];
      values[done + i] = value < size_ ? value : at(value);
    }
  }
}

}  // namespace stoker
