#pragma once

#include <stoker/device/internal/fail.h>
#include <stoker/device/internal/forks.h>

#include "interpreter.h"

#include <thread>
#include <utility>

namespace stoker::python {

/// Lets Python's threads take turns at a loader. It is guarded by the interpreter's lock.
class Turns {
 public:
  /// Runs `action` without that lock. While one thread waits for a batch, its signal handlers and
  /// all other threads can look at the loader, but not change it.
  template <class Action>
  auto take(bool changes, const Action& action) {
    const auto self = std::this_thread::get_id();
    if (is_taken() && owner_ == self) {
      if (changes)
        fail("this loader is waiting for a batch, and cannot be moved on from inside that wait");
      return without_gil(action);
    }
    wait_while([&] {
      const bool must_wait = is_taken() && (changes || !is_lent_);
      is_wanted_ |= must_wait && !changes;
      return must_wait;
    });
    if (!is_taken()) {
      owner_ = {};
      is_lent_ = false;
      forks_ = fork_count();
    }
    const Restoring owner(owner_, self);
    const Restoring lent(is_lent_, false);
    const WhileWaiting lending([this] { lend(); });
    return without_gil(action);
  }

  bool is_taken() const { return owner_ != std::thread::id() && forks_ == fork_count(); }

 private:
  /// Gives a variable a value, and then its old one back.
  template <class T>
  struct Restoring {
    Restoring(T& variable, T value) : place(variable), old(std::exchange(variable, value)) {}
    ~Restoring() { place = old; }

    T& place;
    T old;
  };

  template <class Condition>
  static void wait_while(const Condition& condition, bool heeds_signals = true) {
    while (condition()) {
      const WithoutGil unlocked;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      if (heeds_signals) detail::check_interrupt();
    }
  }

  void lend() {
    if (!std::exchange(is_wanted_, false)) return;
    const Restoring lent(is_lent_, true);
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
    const auto self = owner_;
    wait_while([&] { return owner_ != self || std::chrono::steady_clock::now() < end; }, false);
  }

  std::thread::id owner_;
  int forks_ = 0;
  bool is_wanted_ = false;  // By a thread that only looks.
  bool is_lent_ = false;
};

}  // namespace stoker::python
