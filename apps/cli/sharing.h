#pragma once

#include <stoker/dataloader/options.h>
#include <stoker/train/ranks.h>

#include "flags.h"

namespace stoker::cli {

/// How `train` shares its work: among ranks with a device each, or among one process's devices.
struct Sharing {
  Ranks ranks;
  std::vector<Device> devices;  // This process's.

  /// With --rank, a process is left to itself.
  static Ranks join(const Flags& flags);
  Sharing(const Flags& flags, Ranks joined);

  /// Makes a loader's options those of this rank.
  void divide(LoaderOptions& options) const;
  /// The least from `size` up that gives each rank a sample, and all devices equally many.
  std::int64_t fitting_batch(std::int64_t size) const;
  std::string describe() const;
};

}  // namespace stoker::cli
