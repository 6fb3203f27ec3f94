#include <stoker/device/cuda/warp_team.cuh>
#include <stoker/device/kernels/attention.h>

namespace stoker::cuda {
namespace {

using kernels::AttentionLayout;

/// A warp makes one row of a result, and works out each score where it needs it, so none is stored.
struct Scores : AttentionLayout {
  const float* qkv;
  bool in_packs;

  Scores(const Launch& launch, bool is_causal, std::initializer_list<int> dotted_inputs)
      : AttentionLayout(launch.input_shape(0), is_causal),
        qkv(launch.input(0)),
        in_packs(depth % 4 == 0) {
    for (const int input : dotted_inputs) in_packs &= alignment_of(launch.input(input)) >= 16;
  }

  __device__ const float* row(Part part, std::int64_t head, std::int64_t place) const {
    return qkv + in_qkv(part, head, place);
  }
  __device__ float dot(const float* a, const float* b) const {
    float total = 0;
    // Each lane reads a row of its own, so a load costs the same however wide it is.
    for (int d = 0; in_packs && d < depth; d += 4) {
      const auto left = Pack<4>::load(a + d);
      const auto right = Pack<4>::load(b + d);
      for (int i = 0; i < 4; ++i) total += left[i] * right[i];
    }
    for (int d = 0; !in_packs && d < depth; ++d) total += a[d] * b[d];
    return total;
  }
  __device__ float operator()(std::int64_t head, std::int64_t query, std::int64_t key) const {
    return dot(row(Query, head, query), row(Key, head, key)) * scale;
  }

  /// The sum of `weight(i)` times the row at `rows + i * step`, for i from `first` up to `end`.
  template <class Weight>
  __device__ void blend(float* result, const float* rows, std::int64_t step, std::int64_t first,
                        std::int64_t end, const Weight& weight) const {
    constexpr int lanes = WarpTeam::lanes;
    for (std::int64_t at = first; at < end; at += lanes) {
      const float own = at + threadIdx.x < end ? weight(at + threadIdx.x) : 0;
      for (std::int64_t d = threadIdx.x; d - threadIdx.x < depth; d += lanes) {
        float total = at > first && d < depth ? result[d] : 0;
        for (int i = 0; i < lanes && at + i < end; ++i) {
          const float factor = __shfl_sync(~0U, own, i);
          if (d < depth) total += factor * rows[(at + i) * step + d];
        }
        if (d < depth) result[d] = total;
      }
    }
  }
};

}  // namespace

template <>
void run(const primitive::Attention& op, const Launch& launch) {
  const Scores s(launch, op.causal, {0});
  float* y = launch.output(0);
  float* log_sums = launch.output(1);
  for_each_row(launch, s.heads * s.length, [=] __device__(WarpTeam team, std::int64_t row) {
    const auto head = row / s.length;
    const auto query = row % s.length;
    const auto keys = s.seen_by(query);
    const auto score = [&](std::int64_t key) { return s(head, query, key); };
    const float top = team.highest(keys, score);
    const float total = team.sum(keys, [&](std::int64_t key) { return expf(score(key) - top); });
    if (threadIdx.x == 0) log_sums[row] = top + logf(total);
    s.blend(y + s.in_y(head, query), s.row(Scores::Value, head, 0), 3 * s.width(), 0, keys,
            [&](std::int64_t key) { return expf(score(key) - top) / total; });
  });
}

template <>
void run(const primitive::AttentionGrad& op, const Launch& launch) {
  const Scores s(launch, op.causal, {0, 1, 3});
  const float* y = launch.input(1);
  const float* log_sums = launch.input(2);
  const float* dy = launch.input(3);
  float* dqkv = launch.output(0);
  auto* mean_slopes = launch.scratch<float>(s.heads * s.length);
  for_each(launch, s.heads * s.length, [=] __device__(std::int64_t row) {
    const auto at = s.in_y(row / s.length, row % s.length);
    mean_slopes[row] = s.dot(dy + at, y + at);
  });
  for_each_row(launch, s.heads * s.length, [=] __device__(WarpTeam, std::int64_t row) {
    const auto head = row / s.length;
    const auto place = row % s.length;
    const auto share = [&](std::int64_t query, std::int64_t key) {
      return expf(s(head, query, key) - log_sums[head * s.length + query]);
    };
    const auto slope = [&](std::int64_t query, std::int64_t key) {
      const float by_share = s.dot(dy + s.in_y(head, query), s.row(Scores::Value, head, key));
      return share(query, key) * (by_share - mean_slopes[head * s.length + query]) * s.scale;
    };
    const auto first_query = s.causal ? place : 0;
    s.blend(dqkv + s.in_qkv(Scores::Query, head, place), s.row(Scores::Key, head, 0), 3 * s.width(),
            0, s.seen_by(place), [&](std::int64_t key) { return slope(place, key); });
    s.blend(dqkv + s.in_qkv(Scores::Key, head, place), s.row(Scores::Query, head, 0), 3 * s.width(),
            first_query, s.length, [&](std::int64_t query) { return slope(query, place); });
    s.blend(dqkv + s.in_qkv(Scores::Value, head, place), dy + s.in_y(head, 0), s.width(),
            first_query, s.length, [&](std::int64_t query) { return share(query, place); });
  });
}

}  // namespace stoker::cuda
