#pragma once

#include <stoker/device/kernels/host_device.h>
#include <stoker/device/primitives.h>

#include <cmath>
#include <numbers>
#include <type_traits>
#include <utility>

namespace stoker::kernels {

using primitive::CompareOp;
using primitive::MapOp;

/// Keeps NaN, so that a diverged model shows as one. `T` is a float or a vector of them.
template <class T>
STOKER_SHARED T relu(T x) {
  return x < T{} ? T{} : x;
}

/// These take Eigen arrays as well as floats, because compilers do not vectorise them.
constexpr bool is_transcendental(MapOp op) { return op >= MapOp::Exp && op <= MapOp::GeluSlope; }

template <MapOp Op, class T>
STOKER_SHARED T transcendental(const T& a) {
  using std::exp, std::log, std::tanh, std::sin, std::cos, std::erf;
  if constexpr (Op == MapOp::Exp) return exp(a);
  if constexpr (Op == MapOp::Log) return log(a);
  if constexpr (Op == MapOp::Tanh) return tanh(a);
  if constexpr (Op == MapOp::Sin) return sin(a);
  if constexpr (Op == MapOp::Cos) return cos(a);
  if constexpr (Op == MapOp::Gelu || Op == MapOp::GeluSlope) {
    const T share_below = 0.5F * erf(a * (1 / std::numbers::sqrt2_v<float>)) + 0.5F;
    constexpr float peak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
    if constexpr (Op == MapOp::Gelu) return a * share_below;
    if constexpr (Op == MapOp::GeluSlope) return share_below + a * peak * exp(a * a * -0.5F);
  }
}

/// One step of a `Map`. A `Constant` takes its value as `a`.
template <MapOp Op>
STOKER_SHARED float formula(float a, [[maybe_unused]] float b, [[maybe_unused]] float c) {
  if constexpr (is_transcendental(Op)) return transcendental<Op>(a);
  if constexpr (Op == MapOp::Constant) return a;
  if constexpr (Op == MapOp::Negate) return -a;
  if constexpr (Op == MapOp::Abs) return fabsf(a);
  if constexpr (Op == MapOp::Sign) return a > 0 ? 1.0F : a < 0 ? -1.0F : a;
  if constexpr (Op == MapOp::Sqrt) return sqrtf(a);
  if constexpr (Op == MapOp::Relu) return relu(a);
  if constexpr (Op == MapOp::Add) return a + b;
  if constexpr (Op == MapOp::Subtract) return a - b;
  if constexpr (Op == MapOp::Multiply) return a * b;
  if constexpr (Op == MapOp::Divide) return a / b;
  if constexpr (Op == MapOp::Power) return powf(a, b);
  if constexpr (Op == MapOp::Maximum) return a > b || std::isnan(a) ? a : b;
  if constexpr (Op == MapOp::Minimum) return a < b || std::isnan(a) ? a : b;
  if constexpr (Op == MapOp::IfPositive) return a > 0 ? b : 0.0F;
  if constexpr (Op == MapOp::Select) return a != 0 ? b : c;
  if constexpr (Op == MapOp::MultiplyAdd) return fmaf(a, b, c);
}

/// Calls `visitor` with `op` as a compile-time constant.
template <int First = 0, class Visitor>
STOKER_SHARED void visit_map_op(MapOp op, const Visitor& visitor) {
  if constexpr (First < primitive::map_op_count) {
    if (static_cast<int>(op) == First) {
      visitor(std::integral_constant<MapOp, static_cast<MapOp>(First)>{});
    } else {
      visit_map_op<First + 1>(op, visitor);
    }
  }
}

template <class T>
STOKER_SHARED bool compare(CompareOp op, T a, T b) {
  if (op == CompareOp::Equal) return a == b;
  if (op == CompareOp::NotEqual) return a != b;
  return op == CompareOp::Less ? a < b : a <= b;
}

}  // namespace stoker::kernels
