#pragma once

#include <stoker/dataset/index_map.h>

#include <optional>

namespace stoker {

/// Stretches of samples that are stored together, in data that is too large to be read in any
/// order. A shuffle takes the blocks in a random order, and mixes the samples of `window` of them
/// at a time.
struct Blocks {
  /// The data that a window holds. It decides orders, so states depend on it.
  static constexpr std::int64_t window_bytes = 512 << 20;

  std::vector<std::int64_t> sizes;
  std::int64_t window = 1;
  /// The samples, block after block, unless that is the order of their indices.
  std::vector<std::int64_t> members = {};
};

/// Works them out when a shuffle asks. It is empty for data that is shuffled whole.
using FindBlocks = std::function<Blocks()>;

/// A dataset may have `blocks()`, which gives a `FindBlocks`.
template <class D>
FindBlocks blocks_of(const D& dataset) {
  if constexpr (requires { FindBlocks(dataset.blocks()); }) {
    return dataset.blocks();
  } else {
    return {};
  }
}

namespace detail {

/// Those of a dataset whose samples are renumbered.
FindBlocks renumbered(FindBlocks blocks, const IndexMap& map);
/// Those of datasets end to end.
FindBlocks joined(const std::vector<FindBlocks>& blocks, const Chain& places);

template <class Parts>
FindBlocks blocks_of_all(const Parts& parts) {
  std::vector<FindBlocks> each;
  each.reserve(parts.size());
  for (const auto& part : parts) each.push_back(part.blocks());
  return joined(each, Chain::of(parts));
}

}  // namespace detail
}  // namespace stoker
