#pragma once

#include <stoker/tensor/random.h>

#include <cstdint>
#include <vector>

namespace stoker::detail {

/// Which samples make a batch. Each list has an entry for every sample, or is empty.
struct BatchPlan {
  std::vector<std::int64_t> indices;
  Random epoch = Random();  // A sample's draws are a fork of this by its position in the epoch.
  std::int64_t first_position = 0;
  std::vector<std::int64_t> positions = {};    // If they do not count on from the first.
  std::vector<std::int64_t> lengths = {};      // If the samples were grouped by them.
  std::vector<std::int64_t> packed_rows = {};  // If several share a row. Ascending.

  std::int64_t rows() const { return std::ssize(indices); }
  std::int64_t position(std::int64_t row) const {
    return positions.empty() ? first_position + row : positions[row];
  }
  Random draws(std::int64_t row) const { return epoch.fork(position(row)); }
  Random batch_draws() const { return epoch.fork(~position(0)); }
  void erase(std::int64_t row) {
    for (auto* list : {&indices, &positions, &lengths, &packed_rows}) {
      if (!list->empty()) list->erase(list->begin() + row);
    }
  }
};

}  // namespace stoker::detail
