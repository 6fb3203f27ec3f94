#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/lane_team.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/cpu/small_product.h>
#include <stoker/device/kernels/attention.h>

#include <Eigen/Core>

namespace stoker::cpu {
namespace {

using kernels::AttentionLayout;

/// Up to 32 queries of one head. Their scores have a row for each key, so that a softmax works on
/// whole vectors, and are all that is ever stored.
class QueryBlock : AttentionLayout {
 public:
  static constexpr int most = 32;
  using Row = Eigen::Array<float, most, 1>;

  QueryBlock(const AttentionLayout& layout, const float* qkv, std::int64_t head, std::int64_t first)
      : AttentionLayout(layout),
        qkv_(qkv),
        head_(head),
        first_(first),
        count_(std::min<std::int64_t>(most, length - first)),
        keys_(seen_by(first + count_ - 1)),
        memory_((2 * keys_ + depth) * most) {
    against(Key, row(Query, first_), 3 * width(), scale, scores(0).data());
    for (auto key = first_ + 1; causal && key < keys_; ++key)
      scores(key).head(key - first_) = -INFINITY;
  }

  void attend(float* y, float* log_sums) const {
    Row top = scores(0);
    for (std::int64_t key = 1; key < keys_; ++key) top = top.max(scores(key));
    Row total = Row::Zero();
    for (std::int64_t key = 0; key < keys_; ++key) total += exponentiate(key, top);
    float* result = y + in_y(head_, first_);
    over_keys(scores(0).data(), Value, result, width());
    for (std::int64_t i = 0; i < count_; ++i) {
      Eigen::ArrayXf::Map(result + i * width(), depth) *= 1 / total[i];
      log_sums[head_ * length + first_ + i] = top[i] + std::log(total[i]);
    }
  }

  /// Sets the queries' gradients, and adds to those of the keys and values.
  void differentiate(const float* y, const float* log_sums, const float* dy, float* dqkv) const {
    const auto at = in_y(head_, first_);
    Row logs = Row::Zero();
    Row mean_slopes = Row::Zero();
    for (std::int64_t i = 0; i < count_; ++i) {
      const auto start = at + i * width();
      logs[i] = log_sums[head_ * length + first_ + i];
      mean_slopes[i] = LaneTeam().sum(depth, [&](auto d) { return dy[start + d] * y[start + d]; });
    }
    float* slopes = &memory_[keys_ * most];
    against(Value, dy + at, width(), 1, slopes);
    for (std::int64_t key = 0; key < keys_; ++key) {
      auto slope = Row::Map(slopes + key * most);
      slope = exponentiate(key, logs) * (slope - mean_slopes) * scale;
    }
    over_keys(slopes, Key, dqkv + in_qkv(Query, head_, first_), 3 * width());
    add_over_queries(slopes, row(Query, first_), 3 * width(), dqkv + in_qkv(Key, head_, 0));
    add_over_queries(scores(0).data(), dy + at, width(), dqkv + in_qkv(Value, head_, 0));
  }

 private:
  const float* row(Part part, std::int64_t place) const {
    return qkv_ + in_qkv(part, head_, place);
  }
  Eigen::Map<Row> scores(std::int64_t key) const { return Row::Map(&memory_[key * most]); }

  /// What is too small to matter becomes 0, since denormals would slow the products.
  Eigen::Map<Row> exponentiate(std::int64_t key, const Row& shift) const {
    const Row exponents = scores(key) - shift;
    const Row powers = exponents.exp();
    float* result = scores(key).data();
#pragma omp simd
    for (int i = 0; i < most; ++i) result[i] = exponents.data()[i] < -40 ? 0 : powers.data()[i];
    return scores(key);
  }

  /// The product of each key or value with each of the block's `rows`, times `factor`.
  void against(Part part, const float* rows, std::int64_t step, float factor, float* result) const {
    float* columns = &memory_[2 * keys_ * most];
    if (count_ < most) std::fill_n(columns, depth * most, 0.0F);
    for (std::int64_t i = 0; i < count_; ++i) {
      for (std::int64_t d = 0; d < depth; ++d) columns[d * most + i] = rows[i * step + d] * factor;
    }
    SmallProduct{keys_, depth, most, row(part, 0), 3 * width(), 1, columns, most, result, most}
        .run();
  }

  void over_keys(const float* weights, Part part, float* result, std::int64_t step) const {
    SmallProduct{count_, keys_, depth, weights, 1, most, row(part, 0), 3 * width(), result, step}
        .run();
  }

  void add_over_queries(const float* weights, const float* rows, std::int64_t step,
                        float* result) const {
    SmallProduct{keys_, count_, depth, weights, most, 1, rows, step, result, 3 * width(), true}
        .run();
  }

  const float* qkv_;
  std::int64_t head_, first_, count_, keys_;
  Scratch<float> memory_;  // Scores, their slopes, and transposed rows.
};

}  // namespace

template <>
void run(const primitive::Attention& op, const Call& call) {
  const AttentionLayout layout(call.input_shape(0), op.causal);
  const auto blocks = ceil_div(layout.length, QueryBlock::most);
  parallel_for(layout.heads * blocks, [&](std::int64_t task) {
    QueryBlock(layout, call.input(0), task / blocks, task % blocks * QueryBlock::most)
        .attend(call.output(0), call.output(1));
  });
}

template <>
void run(const primitive::AttentionGrad& op, const Call& call) {
  const AttentionLayout layout(call.input_shape(0), op.causal);
  parallel_for(layout.heads, [&](std::int64_t head) {
    for (std::int64_t place = 0; place < layout.length; ++place) {
      for (const auto part : {AttentionLayout::Key, AttentionLayout::Value})
        std::fill_n(call.output(0) + layout.in_qkv(part, head, place), layout.depth, 0.0F);
    }
    for (std::int64_t first = 0; first < layout.length; first += QueryBlock::most) {
      QueryBlock(layout, call.input(0), head, first)
          .differentiate(call.input(1), call.input(2), call.input(3), call.output(0));
    }
  });
}

}  // namespace stoker::cpu
