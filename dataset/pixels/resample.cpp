#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/pixels/resample.h>
#include <stoker/dataset/pixels/vectors.h>

#include <algorithm>
#include <cmath>

// A strip of as many output rows as a vector has lanes is blended from the source's rows, and
// transposed, so that each vector is one element of all those rows. Blending across is then the
// same sum of whole vectors, for any layout and number of channels, and a second transposition
// gives rows again.
namespace stoker::image {
namespace {

/// Lines of elements that follow one another in a row: one for each channel, or one for all.
struct Runs {
  int count;
  std::int64_t length;

  Runs(const Pixels& pixels, bool together)
      : count(together ? 1 : pixels.channels),
        length(together ? (pixels.width - 1) * pixels.pixel_step +
                              (pixels.channels - 1) * pixels.channel_step + 1
                        : pixels.width) {}
};

/// How one element of each output row is made.
struct Element {
  const float* weights;
  std::int64_t first;  // In the transposed strip.
  float scale;
  float shift;
};

struct Job {
  const Pixels& source;
  const Taps& rows;
  const Taps& columns;
  const Pixels& target;
  Runs source_runs;
  Runs target_runs;
  std::int64_t target_step;  // Between the elements of a run.
  const Element* elements;   // Run by run.
  float top;                 // Sums are rounded to whole values up to this, unless it is 0.
  bool has_levels;
  bool streams;
};

/// Calls `body(count)`, with a constant for the usual counts, so that each sum is unrolled.
template <class Body>
void with_tap_count(int count, const Body& body) {
  if (count == 1) return body(cpu::Width<1>{});
  if (count == 2) return body(cpu::Width<2>{});
  if (count == 3) return body(cpu::Width<3>{});
  if (count == 4) return body(cpu::Width<4>{});
  body(count);
}

/// Negative zeros: adding a pixel to one leaves every bit of it, which a plain zero would not.
template <int Count>
std::array<Lanes<Count>, Count> empty_sums() {
  std::array<Lanes<Count>, Count> sums;
  sums.fill(-Lanes<Count>{});
  return sums;
}

/// Fills `strip` with the output rows from `top`, blended downwards only, for one source run.
template <class T, int Count>
void blend_down(const Job& job, int run, int top, Lanes<Count>* strip) {
  const int taps = job.rows.count;
  const std::int64_t length = job.source_runs.length;
  const std::int64_t row_step = job.source.row_step;
  std::array<const T*, Count> lines;
  std::array<const float*, Count> weights;
  for (int lane = 0; lane < Count; ++lane) {
    const std::int64_t y = std::min(top + lane, job.target.height - 1);
    lines[lane] = job.source.at<T>(run, job.rows.first[y]);
    weights[lane] = job.rows.weights + y * taps;
  }
  if (length < Count) {
    for (int lane = 0; lane < Count; ++lane) {
      for (int i = 0; i < length; ++i) {
        float sum = -0.0F;
        for (int tap = 0; tap < taps; ++tap) {
          sum = fmaf(lines[lane][tap * row_step + i], weights[lane][tap], sum);
        }
        strip[i][lane] = sum;
      }
    }
    return;
  }
  for (std::int64_t next = 0; next < length; next += Count) {
    const auto at = std::min(next, length - Count);
    auto block = empty_sums<Count>();
    with_tap_count(taps, [&](auto count) {
#pragma GCC unroll 16
      for (int lane = 0; lane < Count; ++lane) {
        for (int tap = 0; tap < count; ++tap) {
          const auto values = widen(lines[lane] + tap * row_step + at, cpu::Width<Count>{});
          block[lane] = fused(values, weights[lane][tap], block[lane]);
        }
      }
    });
    transpose(block);
#pragma GCC unroll 16
    for (int lane = 0; lane < Count; ++lane) strip[at + lane] = block[lane];
  }
}

/// Writes the first `length` lanes of the first `rows` vectors.
template <class T, class V, std::size_t Count>
void store_block(const Job& job, const std::array<V, Count>& block, T* corner, int rows,
                 std::int64_t length) {
  const std::int64_t row_step = job.target.row_step;
  for (int row = 0; row < rows; ++row) {
    const auto values = narrow(block[row], T{});
    T* line = corner + row * row_step;
    if (length == Count && job.target_step == 1) {
      std::memcpy(line, &values, sizeof(values));
      continue;
    }
    const auto each = load_as<std::array<T, Count>>(&values);
    for (int i = 0; i < length; ++i) line[i * job.target_step] = each[i];
  }
}

template <class Visitor>
void visit_target_type(DType dtype, const Visitor& visitor) {
  if (dtype == DType::Float16) return visitor(Float16{});
  if (dtype == DType::BFloat16) return visitor(BFloat16{});
  visit_pixel_type(dtype, visitor);
}

/// Makes one target run of the output rows from `top`.
template <int Count>
void blend_across(const Job& job, int run, int top, const Lanes<Count>* strip) {
  const int taps = job.columns.count;
  const std::int64_t length = job.target_runs.length;
  const std::int64_t pixel_step = job.source.pixel_step;
  const int rows = std::min(Count, job.target.height - top);
  for (std::int64_t next = 0; next < length; next += Count) {
    const auto at = std::max<std::int64_t>(std::min(next, length - Count), 0);
    const Element* elements = job.elements + run * length + at;
    auto block = empty_sums<Count>();
    with_tap_count(taps, [&](auto count) {
#pragma GCC unroll 16
      for (int lane = 0; lane < Count; ++lane) {
        const Element& element = elements[lane];
        for (int tap = 0; tap < count; ++tap) {
          block[lane] =
              fused(strip[element.first + tap * pixel_step], element.weights[tap], block[lane]);
        }
      }
    });
#pragma GCC unroll 16
    for (int lane = 0; lane < Count; ++lane) {
      if (job.top > 0) block[lane] = to_level(block[lane], job.top);
      if (!job.has_levels) continue;
      block[lane] = fused(block[lane], elements[lane].scale, elements[lane].shift - Lanes<Count>{});
    }
    transpose(block);
    if (job.streams && rows == Count) {
      float* corner = job.target.at<float>(run, top) + at;
      const std::int64_t row_step = job.target.row_step;
#pragma GCC unroll 16
      for (int row = 0; row < Count; ++row) stream(corner + row * row_step, block[row]);
      continue;
    }
    visit_target_type(job.target.dtype, [&, block]<class T>(T) {
      store_block(job, block, job.target.at<T>(run, top) + at * job.target_step, rows,
                  std::min<std::int64_t>(length, Count));
    });
  }
}

template <int Count>
void run_strips(const Job& job, cpu::Width<Count> /*width*/) {
  // Planes that stay planes go one at a time, which keeps the strip in the nearest cache.
  const int passes = job.source_runs.count == job.target_runs.count ? job.source_runs.count : 1;
  const int sources = job.source_runs.count / passes;
  const int targets = job.target_runs.count / passes;
  auto* strip = Scratch::take<Lanes<Count>>(sources * job.source_runs.length);
  for (int pass = 0; pass < passes; ++pass) {
    for (int top = 0; top < job.target.height; top += Count) {
      for (int run = 0; run < sources; ++run) {
        visit_pixel_type(job.source.dtype, [&]<class T>(T) {
          blend_down<T, Count>(job, pass + run, top, strip + run * job.source_runs.length);
        });
      }
      for (int run = 0; run < targets; ++run) {
        blend_across<Count>(job, pass + run, top, strip);
      }
    }
  }
}

}  // namespace

void resample(const Pixels& source, const Taps& rows, const Taps& columns, const Levels& levels,
              const Pixels& target, bool past_cache) {
  constexpr int most_lanes = 16;
  const Scratch scratch;
  const bool together = target.channel_step == 1 && target.pixel_step == target.channels;
  const Runs source_runs(source, source.is_interleaved());
  const Runs target_runs(target, together);
  const auto channel_step = source.is_interleaved()                  ? source.channel_step
                            : source_runs.count == target_runs.count ? 0
                                                                     : source_runs.length;
  const auto count = std::int64_t{target.width} * target.channels;
  auto* elements = Scratch::take<Element>(count + most_lanes);
  for (int c = 0; c < target.channels; ++c) {
    const auto pair = levels.scale.size() > 1 ? c : 0;
    const float scale = levels.scale.empty() ? 1 : levels.scale[pair];
    const float shift = levels.scale.empty() ? 0 : levels.shift[pair];
    for (std::int64_t x = 0; x < target.width; ++x) {
      elements[together ? x * target.channels + c : std::int64_t{c} * target.width + x] = {
          columns.weights + x * columns.count,
          columns.first[x] * source.pixel_step + c * channel_step, scale, shift};
    }
  }
  std::fill_n(elements + count, most_lanes, elements[0]);  // For runs shorter than a vector.

  const auto target_step = together ? 1 : target.pixel_step;
  const bool rounds = !is_floating(source.dtype) && rows.count * columns.count > 1;
  const bool streams = past_cache && target.dtype == DType::Float32 && target_step == 1 &&
                       target_runs.length % most_lanes == 0 &&
                       reinterpret_cast<std::uintptr_t>(target.data) % 64 == 0;
  const Job job{source,
                rows,
                columns,
                target,
                source_runs,
                target_runs,
                target_step,
                elements,
                rounds ? white_of(source.dtype) : 0,
                !levels.scale.empty(),
                streams};
  cpu::with_lanes([&](auto width) { run_strips(job, width); });
  if (streams) _mm_sfence();
}

}  // namespace stoker::image
