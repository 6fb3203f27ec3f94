#pragma once

#include <stoker/device/remote/protocol.h>

#include <mutex>

namespace stoker::remote {

/// A few emptied containers with room for a chunk. New ones would cost a page fault every 4 kB.
template <class Container>
class Spares {
 public:
  static bool is_for(std::size_t bytes) {
    return bytes >= chunk_bytes / 4 && bytes <= 4 * chunk_bytes;
  }

  Container take() {
    const std::scoped_lock lock(mutex_);
    if (kept_.empty()) return {};
    Container spare = std::move(kept_.back());
    kept_.pop_back();
    return spare;
  }

  void give(Container used) {
    used.clear();
    const std::scoped_lock lock(mutex_);
    if (is_for(used.capacity()) && kept_.size() < 32) kept_.push_back(std::move(used));
  }

 private:
  std::mutex mutex_;
  std::vector<Container> kept_;
};

}  // namespace stoker::remote
