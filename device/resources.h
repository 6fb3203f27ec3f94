#pragma once

#include <cstdint>

namespace stoker {

/// The most threads that kernels, or one loader's workers, can be asked to use.
inline constexpr int max_threads = 1024;

/// The processes that torchrun, MPI or srun started for this job: in all, and on this machine. Each
/// is 1 if the environment does not say.
int launched_ranks();
int local_ranks();

/// The CPU budget: how many threads kernels use, and what loaders choose their workers from.
/// By default, the cores that affinity and the cgroup quota allow, up to this rank's share of
/// the machine's.
int thread_budget();

/// Sets the CPU budget; 0 restores the default. No result depends on it.
void set_thread_budget(int threads);

/// The bytes of memory that the machine and the cgroup allow this process.
std::int64_t memory_budget();

/// This rank's share of as much of that as no process holds now.
std::int64_t available_memory();

/// The memory that this process holds now, and the most that it has held.
std::int64_t resident_memory_bytes();
std::int64_t peak_memory_bytes();

}  // namespace stoker
