#pragma once

#include <stoker/device/internal/call.h>
#include <stoker/device/kernels/strided.h>

#include <cmath>
#include <cstdint>

namespace stoker::kernels {

/// The result of reducing some of the elements. Partial results merge in any grouping.
template <primitive::ReduceOp Op>
struct Partial {
  static constexpr bool is_sum = Op == primitive::ReduceOp::Sum;
  static constexpr bool needs_place = Op == primitive::ReduceOp::ArgMax;

  double value = is_sum ? 0.0 : -HUGE_VAL;
  std::int64_t place = INT64_MAX;

  /// NaN is the largest value, and the first place wins a tie.
  STOKER_SHARED void merge(const Partial& other) {
    if constexpr (is_sum) {
      value += other.value;
    } else {
      const bool tie = other.value == value || (std::isnan(other.value) && std::isnan(value));
      if (tie ? other.place < place : other.value > value || std::isnan(other.value)) *this = other;
    }
  }

  STOKER_SHARED void store(void* results, std::int64_t index) const {
    if constexpr (needs_place) {
      static_cast<std::int64_t*>(results)[index] = place;
    } else {
      static_cast<float*>(results)[index] = static_cast<float>(value);
    }
  }
};

/// The operands of a `Reduce`: `results` outputs, each of `length` elements.
struct Reduction {
  const float* x;
  void* output;
  std::int64_t results;
  std::int64_t length;
  Strided kept;
  Strided reduced;

  Reduction(const primitive::Reduce& op, const Call& call)
      : x(call.input(0)), output(call.output<void>(0)), results(call.output_layout(0).count()) {
    const Layout& layout = call.input_layout(0);
    const int rank = layout.shape.rank();
    length = layout.count() / results;
    kept = Strided(layout.part(0, rank - op.axes));
    reduced = Strided(layout.part(rank - op.axes, rank));
  }

  /// Whether neighbouring results, rather than a result's own elements, are adjacent in memory.
  bool is_by_columns() const { return results > 1 && kept.run_stride() == 1; }
};

/// Calls `visitor` with an empty `Partial` for `op`.
template <class Visitor>
void visit_reduce_op(primitive::ReduceOp op, const Visitor& visitor) {
  using enum primitive::ReduceOp;
  if (op == Sum) visitor(Partial<Sum>{});
  if (op == Max) visitor(Partial<Max>{});
  if (op == ArgMax) visitor(Partial<ArgMax>{});
}

}  // namespace stoker::kernels
