#pragma once

#include <exception>

namespace stoker::cli {

struct Interrupted : std::exception {};

/// Makes Ctrl-C end the program at once, with status 130.
void leave_on_interrupt();
[[noreturn]] void leave_interrupted();

/// While it lives, the first Ctrl-C or SIGTERM is only noted, so that the command can clean up.
class DeferredInterrupt {
 public:
  DeferredInterrupt();
  DeferredInterrupt(const DeferredInterrupt&) = delete;
  DeferredInterrupt& operator=(const DeferredInterrupt&) = delete;
  ~DeferredInterrupt();

  static bool has_come();
  /// Throws `Interrupted` if one came.
  static void check();
};

}  // namespace stoker::cli
