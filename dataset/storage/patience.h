#pragma once

#include <chrono>
#include <stop_token>

namespace stoker {

/// While it lives, this thread's transfers and waits for storage end with an error once `stop` is
/// requested.
class Patience {
 public:
  explicit Patience(const std::stop_token& stop);
  Patience(const Patience&) = delete;
  Patience& operator=(const Patience&) = delete;
  ~Patience();

  /// For a helper thread to take on.
  static std::stop_token token();
  /// Throws if the work is no longer wanted, or the user has interrupted it.
  static void check();

 private:
  const std::stop_token* outer_;
};

void wait_patiently(std::chrono::microseconds duration);

}  // namespace stoker
