#pragma once

#include <stoker/train/metrics.h>

namespace stoker {

/// Values by step.
using Curve = std::vector<std::pair<double, double>>;

/// The training loss, averaged down to at most `most` points.
Curve loss_curve(const History& history, const EpochMetrics& so_far, std::size_t most);
/// One of each epoch's figures, likewise.
Curve figure_curve(const History& history, std::string_view name, std::size_t most);

}  // namespace stoker
