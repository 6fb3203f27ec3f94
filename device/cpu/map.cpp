#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/cpu/runs.h>
#include <stoker/device/kernels/map_formulas.h>

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

#include <array>
#include <limits>

namespace stoker::cpu {
namespace {

using kernels::Strided;
using primitive::Map;
using primitive::MapOp;

constexpr int block_width = 16;
using Block = Eigen::Array<float, block_width, 1>;

/// Eigen holds arguments and results above the denormals, which is put right here.
template <MapOp Op>
Block apply_to_block(const Block& a) {
  constexpr float smallest = std::numeric_limits<float>::min();
  Block result = kernels::transcendental<Op>(a);
  if constexpr (Op == MapOp::Exp) {
    for (int i = 0; i < block_width; ++i) result[i] = result[i] < smallest ? 0 : result[i];
  } else if constexpr (Op == MapOp::Log) {
    if (a.minCoeff<Eigen::PropagateNumbers>() >= smallest) return result;
    for (int i = 0; i < block_width; ++i) result[i] = a[i] < smallest ? std::log(a[i]) : result[i];
  }
  return result;
}

/// The tail is padded, so that an element's result does not depend on its position.
template <MapOp Op>
void apply_transcendental(const float* a, float* result, std::int64_t count) {
  std::int64_t i = 0;
  for (; i + block_width <= count; i += block_width) {
    Block::Map(result + i) = apply_to_block<Op>(Block::Map(a + i));
  }
  if (i == count) return;
  Block tail = Block::Ones();
  std::copy(a + i, a + count, tail.data());
  std::copy_n(apply_to_block<Op>(tail).data(), count - i, result + i);
}

void apply(const primitive::MapStep& step, const float* const* values, float* result,
           std::int64_t count) {
  kernels::visit_map_op(step.op, [&](auto op) {
    const float* a = values[step.a];
    const float* b = primitive::arity(op) > 1 ? values[step.b] : a;
    const float* c = primitive::arity(op) > 2 ? values[step.c] : a;
    if constexpr (op == MapOp::Constant) {
      std::fill_n(result, count, step.constant);
    } else if constexpr (kernels::is_transcendental(op)) {
      apply_transcendental<op>(a, result, count);
    } else {
#pragma omp simd
      for (std::int64_t i = 0; i < count; ++i) result[i] = kernels::formula<op>(a[i], b[i], c[i]);
    }
  });
}

/// Runs the steps a chunk at a time, keeping what lies between them in cache.
class Interpreter {
 public:
  Interpreter(const Map& map, const Call& call) : map_(map), call_(call) {
    for (int i = 0; i < call.input_count(); ++i) inputs_[i] = Strided(call.input_layout(i));
    for (int i = 0; i < call.output_count(); ++i) outputs_[i] = Strided(call.output_layout(i));
    const int last_value = call.input_count() + static_cast<int>(map.steps.size()) - 1;
    direct_ = call.output_count() == 1 && !map.steps.empty() && map.results[0] == last_value &&
              outputs_[0].is_contiguous();
  }

  void run(std::int64_t first, std::int64_t count) const {
    alignas(64) std::array<std::array<float, chunk_elements>, Map::max_values> registers;
    std::array<const float*, Map::max_values> values{};
    int next = 0;
    for (; next < call_.input_count(); ++next) {
      const DType dtype = call_.input_layout(next).dtype;
      const Strided& input = inputs_[next];
      if (direct_ && dtype == DType::Float32 && input.run_stride() == 1 &&
          first % input.run_length() + count <= input.run_length()) {
        values[next] = call_.input(next) + input.offset(first);
      } else {
        values[next] = registers[next].data();
        load_runs(call_.input<void>(next), dtype, input, first, count, registers[next].data());
      }
    }
    for (const auto& step : map_.steps) {
      const bool is_output = direct_ && &step == &map_.steps.back();
      float* result = is_output ? call_.output(0) + first : registers[next].data();
      apply(step, values.data(), result, count);
      values[next++] = result;
    }
    for (int i = 0; !direct_ && i < call_.output_count(); ++i) {
      store_runs(call_.output(i), outputs_[i], first, count, values[map_.results[i]]);
    }
  }

 private:
  const Map& map_;
  const Call& call_;
  std::array<Strided, Map::max_inputs> inputs_;
  std::array<Strided, Map::max_outputs> outputs_;
  // Whether tensors are read and written where they lie. With several outputs they are not, since
  // one of them may overwrite an input that another still needs.
  bool direct_;
};

}  // namespace

template <>
void run(const Map& op, const Call& call) {
  const Interpreter interpreter(op, call);
  parallel_ranges(call.output_layout(0).count(), 2 * task_elements, [&](auto begin, auto end) {
    for (auto first = begin; first < end; first += chunk_elements) {
      interpreter.run(first, std::min(chunk_elements, end - first));
    }
  });
}

}  // namespace stoker::cpu
