#pragma once

#include <stoker/dataset/dataset.h>

#include <cstdint>
#include <vector>

namespace stoker {

/// Two disjoint, ascending lists of indices that cover a dataset.
struct Holdout {
  std::vector<std::int64_t> kept;
  std::vector<std::int64_t> held_out;
};

/// Holds out `share` of the samples of each `label`, but never a label's last sample.
Holdout stratified_holdout(const Dataset& dataset, double share, std::uint64_t seed);

/// The `label` of every sample.
std::vector<std::int64_t> read_labels(const Dataset& dataset);

}  // namespace stoker
