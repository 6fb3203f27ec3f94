#pragma once

#include <cstdint>
#include <exception>
#include <variant>

namespace stoker {

/// How far an epoch has come on all ranks together, counting the step that it arrives with.
struct Progress {
  std::int64_t epoch = 0;
  std::int64_t items_done = 0;
  std::int64_t items_total = 0;  // 0 for a stream.

  double share() const {
    return items_total > 0 ? static_cast<double>(items_done) / static_cast<double>(items_total) : 0;
  }
  bool operator==(const Progress&) const = default;
};

template <class T>
struct Batch {
  int worker;
  std::int64_t sequence;  // The number of its step in the epoch, from 0.
  T batch;
  Progress progress;
};

/// The last message of a pass: `worker` has stopped, because it made the epoch's last batch or
/// because of `error`.
struct Done {
  int worker = 0;
  std::exception_ptr error = nullptr;
};

template <class T>
using Message = std::variant<Batch<T>, Done>;

}  // namespace stoker
