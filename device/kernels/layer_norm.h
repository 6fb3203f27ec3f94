#pragma once

#include <stoker/device/internal/call.h>
#include <stoker/device/kernels/host_device.h>

#include <cmath>

/// A row is the work of a `Team`, which has `each(count, visit)` and `sum(count, term)`.
namespace stoker::kernels {

struct LayerNormJob {
  std::int64_t rows, width;
  const float *x, *gamma, *beta;
  float *y, *standard, *scale;
  float epsilon;

  LayerNormJob(const primitive::LayerNorm& op, const Call& call)
      : rows(call.input_shape(0)[0]),
        width(call.input_shape(0)[1]),
        x(call.input(0)),
        gamma(call.input(1)),
        beta(call.input(2)),
        y(call.output(0)),
        standard(call.output(1)),
        scale(call.output(2)),
        epsilon(op.epsilon) {}

  template <class Team>
  STOKER_SHARED void operator()(const Team& team, std::int64_t row) const {
    const auto at = row * width;
    const auto count = static_cast<float>(width);
    const float mean = team.sum(width, [&](std::int64_t i) { return x[at + i]; }) / count;
    const float squares =
        team.sum(width, [&](std::int64_t i) { return (x[at + i] - mean) * (x[at + i] - mean); });
    const float factor = 1 / sqrtf(squares / count + epsilon);
    team.each(1, [&](std::int64_t) { scale[row] = factor; });
    team.each(width, [&](std::int64_t i) {
      const float value = (x[at + i] - mean) * factor;
      standard[at + i] = value;
      y[at + i] = value * gamma[i];
    });
    if (beta != nullptr) team.each(width, [&](std::int64_t i) { y[at + i] += beta[i]; });
  }
};

struct LayerNormGradJob {
  std::int64_t rows, width;
  const float *dy, *standard, *scale, *gamma;
  float* dx;

  explicit LayerNormGradJob(const Call& call)
      : rows(call.input_shape(0)[0]),
        width(call.input_shape(0)[1]),
        dy(call.input(0)),
        standard(call.input(1)),
        scale(call.input(2)),
        gamma(call.input(3)),
        dx(call.output(0)) {}

  template <class Team>
  STOKER_SHARED void operator()(const Team& team, std::int64_t row) const {
    const auto at = row * width;
    const auto count = static_cast<float>(width);
    const auto slope = [&](std::int64_t i) { return dy[at + i] * gamma[i]; };
    const float mean = team.sum(width, slope) / count;
    const float along =
        team.sum(width, [&](std::int64_t i) { return slope(i) * standard[at + i]; }) / count;
    const float factor = scale[row];
    team.each(width, [&](std::int64_t i) {
      dx[at + i] = (slope(i) - mean - standard[at + i] * along) * factor;
    });
  }
};

}  // namespace stoker::kernels
