#pragma once

#include <stoker/device/internal/block_pool.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace stoker {

/// Blocks for transfers, which may still be in use when their holder lets go. Each has an `Event`
/// that marks its last use; the next holder must wait for it, on the host or in a stream. Blocks
/// are reused oldest first, and only once a few are resting, so that this wait is rarely real.
template <class Event>
class FencedPool {
 public:
  struct Block {
    std::shared_ptr<Buffer> memory;
    Event last_use;
  };

  static constexpr std::size_t resting_blocks = 6;

  /// `memory` supplies the blocks; both must outlive them.
  explicit FencedPool(BlockPool& memory) : memory_(memory) {}

  std::unique_ptr<Block> take(std::int64_t bytes) {
    const auto size = size_class(bytes);
    {
      const std::scoped_lock lock(mutex_);
      if (auto& queue = resting_[size]; queue.size() > resting_blocks) {
        auto block = std::move(queue.front());
        queue.pop_front();
        resting_bytes_ -= size;
        return block;
      }
      if (resting_bytes_ > std::max(most_resting_bytes, 4 * size * std::int64_t{resting_blocks}))
        release_resting();
    }
    auto block = std::make_unique<Block>();
    block->memory = memory_.allocate(size);
    return block;
  }

  void give_back(std::unique_ptr<Block> block) {
    const std::scoped_lock lock(mutex_);
    resting_bytes_ += block->memory->bytes;
    resting_[block->memory->bytes].push_back(std::move(block));
  }

 private:
  static constexpr std::int64_t most_resting_bytes = 256 << 20;

  /// Or sizes that are no longer asked for would pile up.
  void release_resting() {
    for (const auto& [size, queue] : resting_) {
      for (const auto& block : queue) block->last_use.wait();
    }
    resting_.clear();
    resting_bytes_ = 0;
  }

  BlockPool& memory_;
  std::int64_t resting_bytes_ = 0;
  std::mutex mutex_;
  std::unordered_map<std::int64_t, std::deque<std::unique_ptr<Block>>> resting_;
};

}  // namespace stoker
