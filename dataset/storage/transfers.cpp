#include <stoker/dataset/storage/patience.h>
#include <stoker/dataset/storage/transfers.h>
#include <stoker/device/interrupt.h>

#include <atomic>
#include <future>
#include <map>
#include <vector>

namespace stoker {

void for_each_transfer(std::int64_t count, const std::function<void(std::int64_t)>& function) {
  constexpr std::int64_t most_threads = 16;
  static std::atomic<std::int64_t> busy = 0;  // Transfers within transfers share a limit.
  const auto threads = std::min({count, most_threads, 4 * most_threads - busy});
  if (threads <= 1) {
    for (std::int64_t i = 0; i < count; ++i) function(i);
    return;
  }
  using Failure = std::pair<std::int64_t, std::exception_ptr>;
  std::atomic<std::int64_t> next = 0;
  const std::stop_source stop;
  const auto work = [&]() -> Failure {
    const auto token = stop.get_token();
    const Patience patience(token);
    Failure failure{count, nullptr};
    ++busy;
    for (auto i = next++; i < count; i = next++) {
      try {
        function(i);
      } catch (...) {
        failure = {i, std::current_exception()};
        next = count;
      }
    }
    --busy;
    return failure;
  };
  std::vector<std::future<Failure>> running(threads);
  std::map<std::int64_t, std::exception_ptr> failures;
  try {
    for (auto& thread : running) thread = std::async(std::launch::async, work);
    for (auto& thread : running) {
      while (thread.wait_for(detail::interrupt_interval) != std::future_status::ready)
        Patience::check();
      failures.insert(thread.get());
    }
  } catch (...) {
    next = count;
    stop.request_stop();
    throw;
  }
  if (failures.begin()->second) std::rethrow_exception(failures.begin()->second);
}

}  // namespace stoker
