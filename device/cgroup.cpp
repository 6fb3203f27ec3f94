#include <stoker/device/internal/cgroup.h>

#include <cmath>
#include <fstream>
#include <string>

namespace stoker {
namespace {

namespace fs = std::filesystem;

/// The number at `position` in a file. "max", -1 and a missing file all give 0, for no limit.
double read_number(const fs::path& path, int position = 0) {
  std::ifstream file(path);
  double value = 0;
  for (int i = 0; i <= position; ++i) file >> value;
  return file && value > 0 ? value : 0;
}

void tighten(std::optional<double>& limit, double amount, double unit = 1) {
  if (amount > 0 && unit > 0 && (!limit || amount / unit < *limit)) limit = amount / unit;
}

void read_folder(const fs::path& folder, CgroupLimits& limits) {
  tighten(limits.cpus, read_number(folder / "cpu.max"), read_number(folder / "cpu.max", 1));
  tighten(limits.cpus, read_number(folder / "cpu.cfs_quota_us"),
          read_number(folder / "cpu.cfs_period_us"));
  tighten(limits.memory_bytes, read_number(folder / "memory.max"));
  tighten(limits.memory_bytes, read_number(folder / "memory.limit_in_bytes"));
}

}  // namespace

CgroupLimits read_cgroup_limits(const fs::path& root) {
  CgroupLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, path)) {
    fs::path folder = root / "sys/fs/cgroup" / controllers;
    read_folder(folder, limits);
    for (const auto& part : fs::path(path).relative_path()) read_folder(folder /= part, limits);
  }
  return limits;
}

int usable_cores(double allowed, double online, const CgroupLimits& limits, int ranks) {
  // A launcher that pins its ranks has divided the cores already.
  const double shared = std::min(online, limits.cpus.value_or(online));
  return static_cast<int>(std::ceil(std::min(allowed, shared / ranks)));
}

}  // namespace stoker
