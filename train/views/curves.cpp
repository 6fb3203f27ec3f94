#include <stoker/train/internal/curves.h>

namespace stoker {
namespace {

Curve thinned(const Curve& curve, std::size_t most) {
  if (curve.size() <= most) return curve;
  Curve means(most);
  for (std::size_t i = 0; i < most; ++i) {
    const auto first = i * curve.size() / most;
    const auto end = (i + 1) * curve.size() / most;
    means[i].first = curve[end - 1].first;
    for (auto k = first; k < end; ++k)
      means[i].second += curve[k].second / static_cast<double>(end - first);
  }
  return means;
}

}  // namespace

Curve loss_curve(const History& history, const EpochMetrics& so_far, std::size_t most) {
  Curve curve;
  const auto add = [&](const EpochMetrics& epoch) {
    for (const CurvePoint& point : epoch.curve) curve.emplace_back(point.step, point.loss);
  };
  for (const auto& epoch : history) add(epoch);
  add(so_far);
  return thinned(curve, most);
}

Curve figure_curve(const History& history, std::string_view name, std::size_t most) {
  Curve curve;
  for (const auto& epoch : history) {
    for (const auto& [figure, value] : epoch.figures()) {
      if (figure == name) curve.emplace_back(epoch.steps, value);
    }
  }
  return thinned(curve, most);
}

}  // namespace stoker
