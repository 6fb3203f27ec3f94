#pragma once

#include <stoker/tensor/random.h>

namespace stoker::detail {

/// An epoch's generator keys its shuffle. Its forks by position are the samples' own, and those by
/// the complement of a position mix batches. Users' results depend on every key here.
inline Random epoch_draws(std::uint64_t seed, std::int64_t epoch) {
  return Random(seed).fork(epoch);
}

enum class Purpose : std::uint8_t { Sampling, Replacing, Buffering, Grouping, Mixing };

/// The keys lie between those two kinds.
inline Random draws_for(Purpose purpose, Random from) {
  return from.fork((std::uint64_t{1} << 63) + static_cast<std::uint64_t>(purpose));
}

}  // namespace stoker::detail
