#pragma once

#include <string>
#include <vector>

namespace stoker {

/// The model of each NVIDIA GPU that this process may use: entry N is "cuda:N". It asks the driver
/// alone, so it needs no CUDA module, and takes none of a GPU's memory.
std::vector<std::string> gpu_models();

}  // namespace stoker
