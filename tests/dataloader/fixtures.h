#pragma once

#include "support/support.h"

#include <chrono>
#include <filesystem>
#include <thread>

namespace stoker::test {

using namespace std::chrono_literals;

#ifdef __SANITIZE_THREAD__
inline constexpr int checkable_threads = 1;  // It cannot see into oneTBB.
#else
inline constexpr int checkable_threads = 3;
#endif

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

/// A dataset of the user's own, whose samples come from a function.
struct Made {
  std::int64_t count;
  std::function<Record(std::int64_t)> make;

  std::int64_t size() const { return count; }
  Record get(std::int64_t index) const { return make(index); }
};

inline Tensor label(std::int64_t number) { return Tensor::from({number}, {}); }

/// The numbers below `count`, as a stream.
inline Stream<std::int64_t> counting(std::int64_t count) {
  return stream([count] {
    return [count, next = std::int64_t{0}]() mutable {
      return next < count ? std::optional(next++) : std::nullopt;
    };
  });
}

/// An `on_get` that throws for these samples.
inline auto failing_at(Integers bad) {
  return [indices = std::move(bad)](std::int64_t index) {
    if (std::ranges::count(indices, index) > 0) throw std::runtime_error("broken");
  };
}

/// Gives when `stop` is requested.
inline void wait_for(const std::stop_token& stop) {
  while (!stop.stop_requested()) std::this_thread::sleep_for(200us);
}

inline std::int64_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

inline Integers integers(const Tensor& tensor) { return tensor.to_vector<std::int64_t>(); }

inline Integers sorted(Integers values) {
  std::ranges::sort(values);
  return values;
}

inline void append(Integers& to, const Integers& more) {
  to.insert(to.end(), more.begin(), more.end());
}

/// One pass, batch by batch.
template <class T>
std::vector<T> batches_of(DataLoader<T>& loader) {
  std::vector<T> batches;
  std::ranges::move(loader, std::back_inserter(batches));
  return batches;
}

/// One pass, as one list.
inline Integers next_epoch(DataLoader<Integers>& loader) {
  Integers items;
  for (const auto& batch : loader) append(items, batch);
  return items;
}

inline Integers up_to(std::int64_t count) { return arange(count).to_vector<std::int64_t>(); }

}  // namespace stoker::test
