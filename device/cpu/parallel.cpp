#include <stoker/device/cpu/parallel.h>
#include <stoker/device/internal/forks.h>
#include <stoker/device/resources.h>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <memory>
#include <mutex>
#include <optional>

namespace stoker::cpu {
namespace {

struct Team {
  explicit Team(int size) : threads(size), arena(size) {
    // oneTBB gives no more threads than cores unless told to. It is never told to give fewer,
    // which would also limit the host program.
    if (size > tbb::info::default_concurrency()) {
      ceiling.emplace(tbb::global_control::max_allowed_parallelism, size);
    }
  }

  int threads;
  std::optional<tbb::global_control> ceiling;
  tbb::task_arena arena;
};

std::shared_ptr<Team> team_of(int threads) {
  static std::mutex mutex;
  static auto& team = *new std::shared_ptr<Team>;  // Kernels may run during static destruction.
  const std::scoped_lock lock(mutex);
  if (!team || team->threads != threads) team = std::make_shared<Team>(threads);
  return team;
}

}  // namespace

void run_tasks(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  const int threads = thread_budget();
  // oneTBB's threads do not survive a fork, and may have held its locks.
  static const int forks_at_first_use = fork_count();
  if (threads == 1 || fork_count() != forks_at_first_use) {
    for (std::int64_t i = 0; i < count; ++i) task(i);
  } else {
    // Isolated, or a thread that waits for its kernel could pick up a loader's reading.
    team_of(threads)->arena.execute([&] {
      tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::int64_t{0}, count, task); });
    });
  }
}

}  // namespace stoker::cpu
