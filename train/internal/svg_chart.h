#pragma once

#include <stoker/train/internal/curves.h>

namespace stoker {

struct NamedCurve {
  std::string name;  // It is not escaped.
  Curve points;
};

/// A figure with axes and a legend, or nothing if there are no points.
std::string svg_chart(const std::vector<NamedCurve>& curves);

}  // namespace stoker
