#pragma once

#include <stoker/tensor/random.h>

#include <span>

namespace stoker::detail {

/// An epoch's generator keys its shuffle. Its forks by position are the samples' own, and those by
/// the complement of a position mix batches. Users' results depend on every key here.
inline Random epoch_draws(std::uint64_t seed, std::int64_t epoch) {
  return Random(seed).fork(epoch);
}

/// A hash of 53 bits, which any reader of JSON keeps.
inline std::int64_t hash_for_state(std::span<const std::int64_t> values) {
  std::uint64_t hash = values.size();
  for (const auto value : values) hash = scramble(hash + value);
  return static_cast<std::int64_t>(hash >> 11);
}

enum class Purpose : std::uint8_t { Sampling, Replacing, Buffering, Grouping, Mixing };

/// The keys lie between those two kinds.
inline Random draws_for(Purpose purpose, Random from) {
  return from.fork((std::uint64_t{1} << 63) + static_cast<std::uint64_t>(purpose));
}

}  // namespace stoker::detail
