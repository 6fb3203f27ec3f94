#pragma once

namespace stoker::cuda {

/// Throws, with the remedy, unless this build has code that the current GPU can run.
void require_kernels(int index);

}  // namespace stoker::cuda
