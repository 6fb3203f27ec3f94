#include <stoker/device/internal/cgroup.h>

#include "support/support.h"

namespace stoker::test {
namespace {

TEST_CASE("cgroup version 2 gives the tightest limit on the way to the root") {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "0::/pod/app\n");
  root.write("sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
  root.write("sys/fs/cgroup/pod/memory.max", "max\n");
  root.write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/pod/app/memory.max", "8589934592\n");
  const auto limits = read_cgroup_limits(root.path());
  CHECK(limits.cpus == 1.5);
  CHECK(limits.memory_bytes == 8589934592.0);
}

TEST_CASE("cgroup version 1, mounted at the container's own group") {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  CHECK_FALSE(read_cgroup_limits(root.path()).cpus.has_value());
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "400000\n");
  CHECK(read_cgroup_limits(root.path()).cpus == 4.0);
  CHECK_FALSE(read_cgroup_limits(root.path()).memory_bytes.has_value());
}

TEST_CASE("threads follow the quota and the affinity, and ranks on one machine share the cores") {
  CHECK(usable_cores(64, 64, {.cpus = 1.5}, 1) == 2);
  CHECK(usable_cores(1, 64, {}, 1) == 1);
  CHECK(usable_cores(64, 64, {}, 8) == 8);
  CHECK(usable_cores(8, 64, {}, 8) == 8);
  CHECK(usable_cores(64, 64, {.cpus = 4}, 8) == 1);
}

TEST_CASE("ranks on one machine share its memory") {
  const auto alone = available_memory();
  setenv("SLURM_STEP_TASKS_PER_NODE", "4(x2)", 1);
  CHECK(local_ranks() == 4);
  CHECK(available_memory() < alone / 3);
  unsetenv("SLURM_STEP_TASKS_PER_NODE");
}

TEST_CASE("the thread budget can be set and restored") {
  const int cores = thread_budget();
  {
    const Threads five(5);
    CHECK(thread_budget() == 5);
  }
  CHECK(thread_budget() == cores);
  CHECK_ERROR(set_thread_budget(-1), "the thread count is -1");
}

}  // namespace
}  // namespace stoker::test
