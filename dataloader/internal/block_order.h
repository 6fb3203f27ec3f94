#pragma once

#include <stoker/dataloader/sampler.h>
#include <stoker/dataset/blocks.h>

namespace stoker::detail {

/// Each sample once: the blocks in a random order, and the samples of each window of them mixed.
/// It takes memory for each block, and none for a sample.
Order block_order(std::shared_ptr<const Blocks> blocks, Random random);

}  // namespace stoker::detail
