#pragma once

#include <stoker/device/internal/forks.h>

#include <atomic>

namespace stoker {

/// A mutex that is free in a forked child, where the thread that held it is gone. What it guards
/// must be usable at whatever point that thread had reached.
class ProcessMutex {
 public:
  void lock() {
    const int held = fork_count() + 1;
    while (state_.exchange(held, std::memory_order_acquire) == held) state_.wait(held);
  }
  void unlock() {
    state_.store(0, std::memory_order_release);
    state_.notify_one();
  }

 private:
  std::atomic<int> state_ = 0;
};

}  // namespace stoker
