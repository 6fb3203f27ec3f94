#pragma once

#include <stoker/device/cuda/context.h>

#include <memory>
#include <vector>

namespace stoker::cuda {

/// Replays the instructions as a CUDA graph, in which independent ones run side by side.
std::unique_ptr<Executable> make_graph(Context& context, std::vector<Instruction> instructions);

}  // namespace stoker::cuda
