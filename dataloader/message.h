#pragma once

#include <cstdint>
#include <exception>
#include <variant>

namespace stoker {

/// How far a pass has come, counting the batch that it arrives with.
struct Progress {
  std::int64_t epoch = 0;
  std::int64_t items_done = 0;
  std::int64_t items_total = 0;

  double share() const {
    return static_cast<double>(items_done) / static_cast<double>(items_total);
  }
  bool operator==(const Progress&) const = default;
};

template <class T>
struct Batch {
  int worker;
  std::int64_t sequence;  // Its place in the epoch, from 0.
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
