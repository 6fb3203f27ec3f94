#include <stoker/train/internal/svg_chart.h>

#include <algorithm>
#include <cmath>
#include <format>

namespace stoker {
namespace {

/// From values to pixels, with round ends.
struct ChartAxis {
  double from, to;  // In pixels.
  double low = INFINITY, high = -INFINITY, tick = 1;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }

  void round(double least_tick) {
    const double span = std::max({high - low, std::abs(high) * 1e-3, 1e-9});
    tick = std::max(std::pow(10, std::floor(std::log10(span / 5))), least_tick);
    for (const double factor : {2.0, 2.5, 2.0}) tick *= span / tick > 6 ? factor : 1;
    low = std::floor(low / tick) * tick;
    high = std::max(std::ceil(high / tick) * tick, low + tick);
  }

  double operator()(double value) const {
    return from + (to - from) * (value - low) / (high - low);
  }
  int ticks() const { return static_cast<int>(std::lround((high - low) / tick)); }
};

}  // namespace

std::string svg_chart(const std::vector<NamedCurve>& curves) {
  ChartAxis x{56, 456, 0, 0};
  ChartAxis y{212, 12};
  for (const auto& curve : curves) {
    for (const auto& [step, value] : curve.points) {
      x.include(step);
      y.include(value);
    }
  }
  if (!std::isfinite(y.high - y.low)) return {};
  x.round(1);
  y.round(0);
  std::string svg;
  std::string legend;
  for (int i = 0; i <= y.ticks(); ++i) {
    const double value = y.low + i * y.tick;
    svg += std::format(
        R"(<path class="grid" d="M56 {0:.1f}H456"/><text x="50" y="{0:.1f}" dy="4" text-anchor="end">{1:.5g}</text>)",
        y(value), std::abs(value) < y.tick / 2 ? 0 : value);
  }
  for (int i = 0; i <= x.ticks(); ++i)
    svg += std::format(R"(<text x="{:.1f}" y="229" text-anchor="middle">{:.0f}</text>)",
                       x(i * x.tick), i * x.tick);
  for (std::size_t i = 0; i < curves.size(); ++i) {
    const auto& [name, points] = curves[i];
    if (points.empty()) continue;
    legend += std::format(R"(<span class="c{}">&#9679; {}</span> )", i, name);
    std::string line;
    for (const auto& [step, value] : points) {
      line += std::format("{:.1f},{:.1f} ", x(step), y(value));
      if (points.size() <= 40)
        svg += std::format(
            R"(<circle class="c{}" cx="{:.1f}" cy="{:.1f}" r="2.5"><title>{:.5g}</title></circle>)",
            i, x(step), y(value), value);
    }
    svg += std::format(R"(<polyline class="c{}" points="{}"/>)", i, line);
  }
  return std::format(
      R"(<figure><figcaption>{}</figcaption><svg viewBox="0 0 480 250" role="img">{}<text x="256" y="246" text-anchor="middle">step</text></svg></figure>)"
      "\n",
      legend, svg);
}

}  // namespace stoker
