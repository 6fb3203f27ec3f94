#include <stoker/device/internal/cgroup.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>

namespace stoker {
namespace {

std::atomic<int> chosen_threads = 0;

const CgroupLimits& cgroup_limits() {
  static const CgroupLimits limits = read_cgroup_limits();
  return limits;
}

int allowed_cores() {
  cpu_set_t set;
  const double cores = sched_getaffinity(0, sizeof(set), &set) == 0 ? CPU_COUNT(&set) : max_threads;
  return static_cast<int>(std::ceil(std::min(cores, cgroup_limits().cpus.value_or(cores))));
}

}  // namespace

int thread_budget() {
  static const int cores = allowed_cores();
  const int chosen = chosen_threads;
  return chosen > 0 ? chosen : cores;
}

void set_thread_budget(int threads) {
  if (threads < 0 || threads > max_threads) {
    fail("the thread count is {}; it must be from 1 to {}, or 0 for all cores", threads,
         max_threads);
  }
  chosen_threads = threads;
}

std::int64_t memory_budget() {
  static const auto installed = static_cast<double>(sysconf(_SC_PHYS_PAGES) * getpagesize());
  return static_cast<std::int64_t>(
      std::min(installed, cgroup_limits().memory_bytes.value_or(installed)));
}

}  // namespace stoker
