#pragma once

#include <cstddef>
#include <cstdint>

namespace stoker {

/// Working memory that a thread keeps from one sample to the next. What `take` gives stays valid
/// until the thread's innermost `Scratch` ends.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// Uninitialised, and aligned to 64 bytes.
  template <class T = std::byte>
  static T* take(std::int64_t count) {
    return static_cast<T*>(take_bytes(count * static_cast<std::int64_t>(sizeof(T))));
  }

 private:
  static void* take_bytes(std::int64_t bytes);

  std::size_t first_block_;
};

}  // namespace stoker
