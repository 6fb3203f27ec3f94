#pragma once

#include <stoker/device/internal/call.h>
#include <stoker/device/kernels/host_device.h>

#include <cmath>
#include <cstdint>

namespace stoker::kernels {

/// One parameter among the operands of an `AdamW`.
struct AdamWParameter {
  float* weight = nullptr;
  const float* gradient = nullptr;
  float* m = nullptr;
  float* v = nullptr;
  std::int64_t count = 0;

  static int count_in(const Call& call) { return call.output_count() / 3; }
  static AdamWParameter from(const Call& call, int i) {
    return {call.output(3 * i), call.input(4 * i + 3), call.output(3 * i + 1),
            call.output(3 * i + 2), call.output_layout(3 * i).count()};
  }
};

/// The update of one step, with everything that the elements share worked out.
struct AdamWUpdate {
  primitive::AdamW op;
  float kept;
  float step_size;
  float v_correction;

  STOKER_SHARED static AdamWUpdate at(const primitive::AdamW& op, float rate, float step) {
    // expm1 keeps 1 - beta^step accurate when beta is close to 1.
    return {op, 1 - rate * op.weight_decay, rate / -expm1f(step * logf(op.beta1)),
            1 / sqrtf(-expm1f(step * logf(op.beta2)))};
  }

  STOKER_SHARED void operator()(float& weight, float gradient, float& m, float& v) const {
    const float new_m = flush(op.beta1 * m + (1 - op.beta1) * gradient);
    const float new_v = flush(op.beta2 * v + (1 - op.beta2) * gradient * gradient);
    weight = weight * kept - step_size * new_m / (sqrtf(new_v) * v_correction + op.epsilon);
    m = new_m;
    v = new_v;
  }

  /// The moments of an idle weight would decay into denormals, on which CPUs are very slow.
  STOKER_SHARED static float flush(float x) { return fabsf(x) < 1e-30F ? 0.0F : x; }
};

}  // namespace stoker::kernels
