#pragma once

#include "support/support.h"

#include <chrono>
#include <filesystem>
#include <thread>

namespace stoker::test {

using namespace std::chrono_literals;

/// Item i is i, after `on_get(i)` if there is one.
struct Numbers {
  std::int64_t count;
  std::function<void(std::int64_t)> on_get = {};

  std::int64_t size() const { return count; }
  std::int64_t get(std::int64_t index) const {
    if (on_get) on_get(index);
    return index;
  }
};

/// One pass, as one list.
inline Integers next_epoch(DataLoader<Integers>& loader) {
  Integers items;
  for (const auto& batch : loader) items.insert(items.end(), batch.begin(), batch.end());
  return items;
}

inline Integers up_to(std::int64_t count) { return arange(count).to_vector<std::int64_t>(); }

}  // namespace stoker::test
