#pragma once

#include <filesystem>
#include <optional>

namespace stoker {

struct CgroupLimits {
  std::optional<double> cpus;
  std::optional<double> memory_bytes;
};

/// The tightest limits on this process's cgroup and its parents, in version 1 or 2.
/// `root` is where /proc and /sys are found.
CgroupLimits read_cgroup_limits(const std::filesystem::path& root = "/");

/// The threads for one of `ranks` on a machine of `online` cores, of which its affinity allows
/// some.
int usable_cores(double allowed, double online, const CgroupLimits& limits, int ranks);

}  // namespace stoker
