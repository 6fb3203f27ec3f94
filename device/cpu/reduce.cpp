#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/cpu/runs.h>
#include <stoker/device/kernels/map_formulas.h>
#include <stoker/device/kernels/reduction.h>

#include <Eigen/Core>

#include <array>

namespace stoker::cpu {
namespace {

using kernels::Reduction;

/// The results from `first_result`, over the elements from `first`.
struct Tile {
  std::int64_t first_result;
  std::int64_t results;
  std::int64_t first;
  std::int64_t length;
};

constexpr std::int64_t tile_columns = 256;

double sum_of(const float* x, std::int64_t count) {
  // Short sums in float32, gathered in float64: quick, and the error does not grow with the count.
  double total = 0;
  for (std::int64_t i = 0; i < count; i += chunk_elements) {
    constexpr int width = 16;
    using Partials = Eigen::Array<float, width, 1>;
    const auto end = std::min(count, i + chunk_elements);
    Partials sums = Partials::Zero();
    auto j = i;
    for (; j + width <= end; j += width) sums += Partials::Map(x + j);
    total += sums.sum();
    for (; j < end; ++j) total += x[j];
  }
  return total;
}

float larger(float a, float b) { return kernels::formula<primitive::MapOp::Maximum>(a, b, 0); }

float largest_of(const float* x, std::int64_t count) {
  float largest = x[0];
  int has_nan = 0;
#pragma omp simd reduction(max : largest) reduction(| : has_nan)
  for (std::int64_t i = 0; i < count; ++i) {
    largest = x[i] > largest ? x[i] : largest;
    has_nan |= std::isnan(x[i]) ? 1 : 0;
  }
  return has_nan != 0 ? NAN : largest;
}

/// Of adjacent elements, the first of which is at `place`.
template <class Partial>
Partial reduce_run(const float* x, std::int64_t count, std::int64_t place) {
  if constexpr (Partial::is_sum) return {sum_of(x, count)};
  const float largest = largest_of(x, count);
  for (; Partial::needs_place && *x != largest && !std::isnan(*x); ++x) ++place;
  return {largest, place};
}

template <class Partial>
void reduce_rows(const Reduction& job, const Tile& tile, Partial* partials) {
  const auto stride = job.reduced.run_stride();
  for (std::int64_t r = 0; r < tile.results; ++r) {
    const float* row = job.x + job.kept.offset(tile.first_result + r);
    Partial partial;
    for_each_run(job.reduced, tile.first, tile.length, [&](auto offset, auto done, auto length) {
      if (stride == 1 && length >= 16) {
        partial.merge(reduce_run<Partial>(row + offset, length, tile.first + done));
        return;
      }
      for (std::int64_t i = 0; i < length; ++i) {
        partial.merge({row[offset + i * stride], tile.first + done + i});
      }
    });
    partials[r] = partial;
  }
}

template <class Partial>
void reduce_columns(const Reduction& job, const Tile& tile, Partial* partials) {
  std::fill_n(partials, tile.results, Partial{});
  for_each_run(job.kept, tile.first_result, tile.results, [&](auto offset, auto done, auto width) {
    std::array<std::conditional_t<Partial::is_sum, double, float>, tile_columns> values;
    values.fill(Partial{}.value);
    for (auto place = tile.first; place < tile.first + tile.length; ++place) {
      const float* row = job.x + offset + job.reduced.offset(place);
      for (std::int64_t i = 0; i < width; ++i) {
        if constexpr (Partial::is_sum) {
          values[i] += row[i];
        } else if constexpr (Partial::needs_place) {
          partials[done + i].merge({row[i], place});
        } else {
          values[i] = larger(values[i], row[i]);
        }
      }
    }
    for (std::int64_t i = 0; !Partial::needs_place && i < width; ++i) {
      partials[done + i].value = values[i];
    }
  });
}

template <class Partial>
void reduce(const Reduction& job) {
  const bool by_columns = job.is_by_columns() && job.kept.run_length() >= 4;
  const auto width = std::min(job.results, by_columns ? tile_columns : rows_per_task(job.length));
  const auto segment = 4 * rows_per_task(width);
  const auto segments = std::max<std::int64_t>(ceil_div(job.length, segment), 1);
  const Scratch<Partial> partials(segments * job.results);
  parallel_for(segments * ceil_div(job.results, width), [&](std::int64_t task) {
    const auto first_result = task / segments * width;
    const auto first = task % segments * segment;
    const Tile tile{first_result, std::min(width, job.results - first_result), first,
                    std::min(segment, job.length - first)};
    Partial* out = &partials[task % segments * job.results + first_result];
    by_columns ? reduce_columns(job, tile, out) : reduce_rows(job, tile, out);
  });
  parallel_ranges(job.results, rows_per_task(segments), [&](auto begin, auto end) {
    for (auto r = begin; r < end; ++r) {
      for (std::int64_t s = 1; s < segments; ++s) partials[r].merge(partials[s * job.results + r]);
      partials[r].store(job.output, r);
    }
  });
}

}  // namespace

template <>
void run(const primitive::Reduce& op, const Call& call) {
  kernels::visit_reduce_op(op.op, [&]<class Partial>(Partial) { reduce<Partial>({op, call}); });
}

}  // namespace stoker::cpu
