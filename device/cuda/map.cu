#include <stoker/device/cuda/grid.cuh>
#include <stoker/device/kernels/map_formulas.h>
#include <stoker/device/kernels/strided.h>

namespace stoker::cuda {
namespace {

using kernels::Strided;
using primitive::Map;
using primitive::MapOp;

constexpr int threads = 128;
constexpr int per_thread = 4;  // Shares the cost of decoding a step.

struct Source {
  const void* data;
  DType dtype;
  Strided strided;

  Source() = default;
  Source(const Launch& launch, int i)
      : data(launch.input<void>(i)),
        dtype(launch.input_layout(i).dtype),
        strided(launch.input_layout(i)) {}

  template <class T>
  __device__ T at(std::int64_t position) const {
    return load_as<T>(data, dtype, strided.offset(position));
  }
};

struct Target {
  float* data;
  int value;
  Strided strided;
};

/// Sized by its operands, since a launch takes longer with a large argument.
template <int Inputs, int Outputs>
struct Program {
  std::int64_t count;
  int input_count, step_count, output_count;
  Source inputs[Inputs];
  Target outputs[Outputs];
  primitive::MapStep steps[Map::max_values];
};

/// Values live in shared memory, because registers cannot be indexed at run time.
template <class Program>
__global__ void map_kernel(const __grid_constant__ Program program) {
  const auto value = [&](int number, int k) -> float& {
    return dynamic_shared[(number * per_thread + k) * threads + threadIdx.x];
  };
  constexpr std::int64_t per_block = threads * per_thread;
  for (auto first = blockIdx.x * per_block + threadIdx.x; first < program.count;
       first += gridDim.x * per_block) {
    int next = 0;
    for (; next < program.input_count; ++next) {
      const Source& source = program.inputs[next];
      std::int64_t offsets[per_thread];
      for (int k = 0; k < per_thread; ++k) {
        offsets[k] = source.strided.offset(min(first + k * threads, program.count - 1));
      }
      visit_dtype(source.dtype, [&]<class Stored>(Stored) {
        Stored loaded[per_thread];
        for (int k = 0; k < per_thread; ++k) {
          loaded[k] = static_cast<const Stored*>(source.data)[offsets[k]];
        }
        for (int k = 0; k < per_thread; ++k) value(next, k) = kernels::convert<float>(loaded[k]);
      });
    }
    for (int s = 0; s < program.step_count; ++s, ++next) {
      const auto step = program.steps[s];
      kernels::visit_map_op(step.op, [&](auto op) {
        constexpr int arity = primitive::arity(op);
        for (int k = 0; k < per_thread; ++k) {
          value(next, k) = kernels::formula<op>(arity > 0 ? value(step.a, k) : step.constant,
                                                arity > 1 ? value(step.b, k) : 0,
                                                arity > 2 ? value(step.c, k) : 0);
        }
      });
    }
    for (int i = 0; i < program.output_count; ++i) {
      const Target& target = program.outputs[i];
      for (int k = 0; k < per_thread && first + k * threads < program.count; ++k) {
        target.data[target.strided.offset(first + k * threads)] = value(target.value, k);
      }
    }
  }
}

template <int Inputs, int Outputs>
void launch_map(const Map& op, const Launch& launch) {
  Program<Inputs, Outputs> program{launch.output_layout(0).count(), launch.input_count(),
                                   static_cast<int>(op.steps.size()), launch.output_count()};
  for (int i = 0; i < program.input_count; ++i) program.inputs[i] = Source(launch, i);
  for (int i = 0; i < program.output_count; ++i) {
    program.outputs[i] = {launch.output(i), op.results[i], Strided(launch.output_layout(i))};
  }
  std::ranges::copy(op.steps, program.steps);
  const auto shared =
      (program.input_count + op.steps.size()) * threads * per_thread * sizeof(float);
  start(launch, {blocks_for(program.count, threads * per_thread), threads, shared},
        map_kernel<decltype(program)>, program);
}

/// An operand of a lone step: a tensor, or else `constant`.
struct Argument {
  Source source{};
  float constant = 0;

  bool is_plain() const {
    return source.data == nullptr ||
           (source.dtype == DType::Float32 && source.strided.is_contiguous() &&
            alignment_of(source.data) >= 16);
  }

  /// Several at a time only if it is plain.
  template <int Width>
  __device__ Pack<Width> at(std::int64_t position) const {
    Pack<Width> values;
    if (source.data == nullptr) {
      for (int i = 0; i < Width; ++i) values[i] = constant;
    } else if constexpr (Width == 1) {
      values[0] = source.at<float>(position);
    } else {
      values = Pack<Width>::load(static_cast<const float*>(source.data) + position);
    }
    return values;
  }
};

template <MapOp Op>
using Arguments = std::array<Argument, std::max(primitive::arity(Op), 1)>;

template <MapOp Op, int Width>
struct LoneStep {
  Arguments<Op> arguments;
  float* result;

  __device__ void operator()(std::int64_t i) const {
    Pack<Width> x[3]{};
#pragma unroll
    for (std::size_t k = 0; k < arguments.size(); ++k)
      x[k] = arguments[k].template at<Width>(i * Width);
    for (int k = 0; k < Width; ++k) x[0][k] = kernels::formula<Op>(x[0][k], x[1][k], x[2][k]);
    x[0].store(result + i * Width);
  }
};

/// One step on tensors and constants, as every eager operation is, needs no interpreter.
bool launch_lone_step(const Map& op, const Launch& launch) {
  const auto inputs = launch.input_count();
  const auto is_constant = [](const auto& step) { return step.op == MapOp::Constant; };
  if (op.steps.empty() || launch.output_count() != 1 || !launch.output_layout(0).is_contiguous() ||
      op.results[0] + 1 != inputs + std::ssize(op.steps) ||
      !std::all_of(op.steps.begin(), op.steps.end() - 1, is_constant)) {
    return false;
  }
  const auto& last = op.steps.back();
  const std::array values{last.a, last.b, last.c};
  kernels::visit_map_op(last.op, [&](auto code) {
    Arguments<code> arguments{Argument{.constant = last.constant}};
    for (int k = 0; k < primitive::arity(code); ++k) {
      arguments[k] = values[k] < inputs
                         ? Argument{Source(launch, values[k])}
                         : Argument{.constant = op.steps[values[k] - inputs].constant};
    }
    const auto count = launch.output_layout(0).count();
    if (count % 4 == 0 && alignment_of(launch.output(0)) >= 16 &&
        std::ranges::all_of(arguments, [](const Argument& a) { return a.is_plain(); })) {
      for_each(launch, count / 4, LoneStep<code, 4>{arguments, launch.output(0)});
    } else {
      for_each(launch, count, LoneStep<code, 1>{arguments, launch.output(0)});
    }
  });
  return true;
}

template <class Wide>
void copy_through(const Launch& launch) {
  const Source source(launch, 0);
  const Strided target(launch.output_layout(0));
  const DType dtype = launch.output_layout(0).dtype;
  void* data = launch.output<void>(0);
  for_each(launch, launch.output_layout(0).count(), [=] __device__(std::int64_t i) {
    const auto value = source.at<Wide>(i);
    const auto offset = target.offset(i);
    visit_dtype(dtype, [&](auto zero) {
      using T = decltype(zero);
      static_cast<T*>(data)[offset] = kernels::convert<T>(value);
    });
  });
}

template <class T>
void copy_unchanged(const Launch& launch) {
  const Strided source(launch.input_layout(0));
  const Strided target(launch.output_layout(0));
  const T* from = launch.input<T>(0);
  T* to = launch.output<T>(0);
  for_each(launch, launch.output_layout(0).count(),
           [=] __device__(std::int64_t i) { to[target.offset(i)] = from[source.offset(i)]; });
}

/// Four at a time, as mixed precision needs for each large operand. Gives whether they allow it.
template <class From, class To>
bool convert_packs(const Launch& launch) {
  const Layout& source = launch.input_layout(0);
  const Layout& target = launch.output_layout(0);
  const From* from = launch.input<From>(0);
  To* to = launch.output<To>(0);
  if (source.dtype != dtype_of<From> || target.dtype != dtype_of<To> || !source.is_contiguous() ||
      !target.is_contiguous() || target.count() % 4 != 0 ||
      std::min(alignment_of(from), alignment_of(to)) < 16) {
    return false;
  }
  for_each(launch, target.count() / 4, [=] __device__(std::int64_t i) {
    const auto values = Pack<4, From>::load(from + 4 * i);
    Pack<4, To> results;
    for (int k = 0; k < 4; ++k) results[k] = kernels::convert<To>(values[k]);
    results.store(to + 4 * i);
  });
  return true;
}

template <class Wide>
void compare(primitive::CompareOp op, const Launch& launch) {
  const Source a(launch, 0);
  const Source b(launch, 1);
  bool* result = launch.output<bool>(0);
  for_each(launch, launch.output_layout(0).count(), [=] __device__(std::int64_t i) {
    result[i] = kernels::compare(op, a.at<Wide>(i), b.at<Wide>(i));
  });
}

}  // namespace

template <>
void run(const Map& op, const Launch& launch) {
  if (launch_lone_step(op, launch)) return;
  if (launch.input_count() <= 3 && launch.output_count() == 1) {
    launch_map<3, 1>(op, launch);
  } else {
    launch_map<Map::max_inputs, Map::max_outputs>(op, launch);
  }
}

template <>
void run(const primitive::Copy& /*op*/, const Launch& launch) {
  if (convert_packs<float, BFloat16>(launch) || convert_packs<BFloat16, float>(launch)) return;
  const DType from = launch.input_layout(0).dtype;
  if (from == launch.output_layout(0).dtype) {
    visit_word(from, [&]<class T>(T) { copy_unchanged<T>(launch); });
  } else if (is_floating(from)) {
    copy_through<double>(launch);
  } else {
    copy_through<std::int64_t>(launch);
  }
}

template <>
void run(const primitive::Compare& op, const Launch& launch) {
  if (is_floating(launch.input_layout(0).dtype) || is_floating(launch.input_layout(1).dtype)) {
    compare<double>(op.op, launch);
  } else {
    compare<std::int64_t>(op.op, launch);
  }
}

}  // namespace stoker::cuda
