#pragma once

#include <stoker/dataset/sequences.h>
#include <stoker/tensor/random.h>

namespace stoker::detail {

/// The samples of one rank's batch.
struct Group {
  std::vector<std::int64_t> members;           // Places in their window.
  std::vector<std::int64_t> packed_rows = {};  // As in `BatchPlan`.
};

/// Puts each sample of a window into one group. None is longer than the settings allow. With
/// `random`, the groups, and the rows that are packed, come in a shuffled order.
std::vector<Group> group_by_length(std::span<const std::int64_t> lengths, const Sequences& settings,
                                   std::int64_t batch_size, std::optional<Random> random);

/// Moves a sample into a last group of its own, unless it is alone already. No group goes.
void set_apart(std::vector<Group>& groups, std::int64_t place);

}  // namespace stoker::detail
