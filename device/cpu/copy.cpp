#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/cpu/runs.h>
#include <stoker/device/kernels/map_formulas.h>

#include <array>

namespace stoker::cpu {
namespace {

using kernels::Strided;

template <class Task>
void for_each_chunk(const Call& call, const Task& task) {
  parallel_ranges(call.output_layout(0).count(), task_elements, [&](auto begin, auto end) {
    for (auto first = begin; first < end; first += chunk_elements) {
      task(first, std::min(chunk_elements, end - first));
    }
  });
}

template <class T>
void copy_unchanged(const Call& call) {
  const Strided source(call.input_layout(0));
  const Strided target(call.output_layout(0));
  parallel_ranges(call.output_layout(0).count(), task_elements, [&](auto begin, auto end) {
    for_each_run(target, begin, end - begin, [&](auto to, auto before, auto run) {
      for_each_run(source, begin + before, run, [&](auto from, auto done, auto length) {
        convert_run(call.output<T>(0) + to + done * target.run_stride(), target.run_stride(),
                    call.input<T>(0) + from, source.run_stride(), length);
      });
    });
  });
}

/// Goes through one wide type, which spares a kernel for each pair of types.
template <class Wide>
void copy_converted(const Call& call) {
  const Strided source(call.input_layout(0));
  const Strided target(call.output_layout(0));
  for_each_chunk(call, [&](auto first, auto count) {
    std::array<Wide, chunk_elements> values;
    load_runs(call.input<void>(0), call.input_layout(0).dtype, source, first, count, values.data());
    visit_dtype(call.output_layout(0).dtype, [&]<class T>(T) {
      store_runs(call.output<T>(0), target, first, count, values.data());
    });
  });
}

template <class Wide>
void compare(primitive::CompareOp op, const Call& call) {
  const std::array strided{Strided(call.input_layout(0)), Strided(call.input_layout(1))};
  for_each_chunk(call, [&](auto first, auto count) {
    std::array<std::array<Wide, chunk_elements>, 2> values;
    for (int i = 0; i < 2; ++i) {
      load_runs(call.input<void>(i), call.input_layout(i).dtype, strided[i], first, count,
                values[i].data());
    }
    bool* result = call.output<bool>(0) + first;
    for (int i = 0; i < count; ++i) result[i] = kernels::compare(op, values[0][i], values[1][i]);
  });
}

}  // namespace

template <>
void run(const primitive::Copy& /*op*/, const Call& call) {
  const DType from = call.input_layout(0).dtype;
  if (from == call.output_layout(0).dtype) {
    visit_dtype(from, [&]<class T>(T) { copy_unchanged<T>(call); });
  } else if (from == DType::Float32) {
    copy_converted<float>(call);
  } else if (is_floating(from)) {
    copy_converted<double>(call);
  } else {
    copy_converted<std::int64_t>(call);
  }
}

template <>
void run(const primitive::Compare& op, const Call& call) {
  if (is_floating(call.input_layout(0).dtype) || is_floating(call.input_layout(1).dtype)) {
    compare<double>(op.op, call);
  } else {
    compare<std::int64_t>(op.op, call);
  }
}

}  // namespace stoker::cpu
