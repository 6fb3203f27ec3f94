#include <stoker/loader.h>

#include "support/support.h"

#include <sys/time.h>

#include <atomic>
#include <csignal>

namespace stoker::test {
namespace {

std::atomic<int> alarms = 0;

TEST_CASE("products survive a storm of signals") {
  const Tensor a = ones({128, 3000});
  const Tensor b = ones({3000, 64});
  const auto before = std::signal(SIGALRM, [](int) { ++alarms; });
  itimerval timer{{0, 200}, {0, 200}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  int wrong = 0;
  while (alarms < 300) {
    for (const std::int64_t inner : {256, 3000})
      wrong += min(matmul(a.slice(1, 0, inner), b.slice(0, 0, inner))).item<std::int64_t>() != inner
                   ? 1
                   : 0;
  }
  timer = {};
  setitimer(ITIMER_REAL, &timer, nullptr);
  std::signal(SIGALRM, before);
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace stoker::test
