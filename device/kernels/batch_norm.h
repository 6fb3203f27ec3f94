#pragma once

#include <stoker/device/internal/call.h>
#include <stoker/device/kernels/host_device.h>

#include <cmath>
#include <cstdint>

namespace stoker::kernels {

STOKER_SHARED float inverse_deviation(float variance, float epsilon) {
  return 1.0F / sqrtf(variance + epsilon);
}

/// `Moments` and `BatchNormSums` as one job: for each channel, the sums of u and of u * v over all
/// rows, where v = x - centre, and u is dy or else v.
struct ChannelSums {
  const float* dy;
  const float* x;
  const float* mean;
  const float* variance;
  float epsilon;
  float* first_output;
  float* second_output;
  std::int64_t channels;
  std::int64_t rows;

  ChannelSums(const primitive::Moments& /*op*/, const Call& call)
      : ChannelSums(call, nullptr, call.input(0), nullptr, nullptr, 0) {}
  ChannelSums(const primitive::BatchNormSums& op, const Call& call)
      : ChannelSums(call, call.input(0), call.input(1), call.input(2), call.input(3), op.epsilon) {}

  /// Until the mean is known, a value near it keeps a large mean from swamping the variance: the
  /// median of three rows, which no single outlier moves.
  STOKER_SHARED float centre(std::int64_t channel) const {
    if (mean != nullptr) return mean[channel];
    const float a = x[rows * 7 / 41 * channels + channel];
    const float b = x[rows * 22 / 41 * channels + channel];
    const float c = x[rows * 35 / 41 * channels + channel];
    return fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
  }

  STOKER_SHARED void finish(std::int64_t channel, float middle, double sum, double products) const {
    if (dy != nullptr) {
      first_output[channel] =
          static_cast<float>(products) * inverse_deviation(variance[channel], epsilon);
      second_output[channel] = static_cast<float>(sum);
    } else {
      const double shift = sum / static_cast<double>(rows);
      const double spread = products / static_cast<double>(rows) - shift * shift;
      first_output[channel] = static_cast<float>(middle + shift);
      second_output[channel] = static_cast<float>(spread < 0 ? 0 : spread);
    }
  }

 private:
  ChannelSums(const Call& call, const float* gradient, const float* values, const float* middle,
              const float* spread, float floor)
      : dy(gradient),
        x(values),
        mean(middle),
        variance(spread),
        epsilon(floor),
        first_output(call.output(0)),
        second_output(call.output(1)),
        channels(call.input_shape(0).back()),
        rows(call.input_layout(0).count() / channels) {}
};

/// (x - centre) * slope + offset, for one channel or a vector of them.
template <class T>
struct Line {
  T centre;
  T slope;
  T offset;

  STOKER_SHARED T operator()(T x) const { return (x - centre) * slope + offset; }
};

/// The statistics and weights of a `BatchNorm`: y = line(channel)(x).
struct NormWeights {
  const float* mean;
  const float* variance;
  const float* gamma;
  const float* beta;
  float epsilon;

  NormWeights(const primitive::BatchNorm& op, const Call& call)
      : mean(call.input(1)),
        variance(call.input(2)),
        gamma(call.input(3)),
        beta(call.input(4)),
        epsilon(op.epsilon) {}

  STOKER_SHARED Line<float> line(std::int64_t c) const {
    return {mean[c], gamma[c] * inverse_deviation(variance[c], epsilon), beta[c]};
  }
};

/// Those of a `BatchNormGrad`: dx = line(channel)(x) + gain(channel) * dy.
struct NormGradWeights {
  const float* mean;
  const float* variance;
  const float* gamma;
  const float* dgamma;
  const float* dbeta;
  float epsilon;
  float share;  // One over the number of rows.

  NormGradWeights(const primitive::BatchNormGrad& op, const Call& call)
      : mean(call.input(2)),
        variance(call.input(3)),
        gamma(call.input(4)),
        dgamma(call.input(5)),
        dbeta(call.input(6)),
        epsilon(op.epsilon),
        share(static_cast<float>(call.input_shape(1).back()) /
              static_cast<float>(call.input_layout(1).count())) {}

  STOKER_SHARED float gain(std::int64_t c) const {
    return gamma[c] * inverse_deviation(variance[c], epsilon);
  }

  STOKER_SHARED Line<float> line(std::int64_t c) const {
    const float pull = -gain(c) * share;
    return {mean[c], pull * dgamma[c] * inverse_deviation(variance[c], epsilon), pull * dbeta[c]};
  }
};

}  // namespace stoker::kernels
