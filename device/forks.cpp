#include <stoker/device/internal/forks.h>

#include <pthread.h>

namespace stoker {

int fork_count() {
  static int forks = 0;  // It changes only while the process has one thread.
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

}  // namespace stoker
