#pragma once

#include "bench_run.h"

namespace stoker::cli {

/// A sentence or two that name the bottleneck, and the flag that would help.
std::string advise(const LoaderStatistics& statistics, const Dataset& dataset,
                   const LoaderOptions& loading, const BenchSettings& settings);

}  // namespace stoker::cli
