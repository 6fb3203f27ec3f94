#pragma once

#include <stoker/dataset/dataset.h>

namespace stoker {

/// With these values missing: as NaN in columns of numbers, which become float64 if they hold one,
/// and as empty text.
Dataset with_gaps(const Dataset& table, const std::vector<std::string>& missing);

}  // namespace stoker
