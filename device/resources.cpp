#include <stoker/device/internal/cgroup.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>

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
  return usable_cores(cores, static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN)), cgroup_limits(),
                      local_ranks());
}

/// From the first of these variables that starts with a positive number.
int count_in_environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* text = std::getenv(name);
    if (const long count = text != nullptr ? std::strtol(text, nullptr, 10) : 0; count > 0) {
      return static_cast<int>(std::min<long>(count, INT32_MAX));
    }
  }
  return 1;
}

/// From a file of lines such as "MemAvailable: 123 kB".
std::int64_t bytes_listed(const char* path, std::string_view key) {
  std::ifstream file(path);
  std::int64_t kilobytes = 0;
  for (std::string word; file >> word;) {
    if (word == key) file >> kilobytes;
  }
  return kilobytes * 1024;
}

}  // namespace

int launched_ranks() {
  return count_in_environment(
      {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"});
}

int local_ranks() {
  return count_in_environment({"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                               "SLURM_STEP_TASKS_PER_NODE"});
}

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

std::int64_t available_memory() {
  return std::min(bytes_listed("/proc/meminfo", "MemAvailable:") / local_ranks(),
                  memory_budget() / local_ranks() - resident_memory_bytes());
}

std::int64_t resident_memory_bytes() { return bytes_listed("/proc/self/status", "VmRSS:"); }

// getrusage would count the memory of the process that started this one, too.
std::int64_t peak_memory_bytes() { return bytes_listed("/proc/self/status", "VmHWM:"); }

}  // namespace stoker
