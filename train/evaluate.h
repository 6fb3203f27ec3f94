#pragma once

#include <stoker/dataloader/dataloader.h>
#include <stoker/train/metrics.h>
#include <stoker/train/ranks.h>
#include <stoker/train/task.h>

namespace stoker {

/// One pass in evaluation mode. The model's own mode comes back afterwards. The pass ends early
/// once `should_stop` says so. With several ranks, each has a loader of its own rank, and gets the
/// metrics of them all.
Evaluation evaluate(Module& model, DataLoader<>& loader, const Task& task = {},
                    const std::function<bool()>& should_stop = {}, const Ranks& ranks = {});

}  // namespace stoker
