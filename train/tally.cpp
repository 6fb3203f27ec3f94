#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/indexing.h>
#include <stoker/tensor/reductions.h>
#include <stoker/train/internal/tally.h>

#include <algorithm>
#include <cmath>

namespace stoker {
namespace {

void keep_if_among_worst(std::vector<Mistake>& worst, const Mistake& mistake) {
  constexpr std::size_t most = 24;
  if (!(mistake.severity > (worst.size() < most ? 0 : worst.back().severity))) return;
  worst.insert(
      std::ranges::upper_bound(worst, mistake.severity, std::greater{}, &Mistake::severity),
      mistake);
  if (worst.size() > most) worst.pop_back();
}

double ratio(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

class ClassTally final : public Tally {
 public:
  ClassTally(std::int64_t classes, std::int64_t top_k)
      : classes_(classes), top_k_(top_k), counts_(classes) {
    if (classes <= 1000) confusion_.assign(classes, std::vector<std::int64_t>(classes));
  }

  void add(const Tensor& output, const Tensor& target,
           std::span<const std::int64_t> indices) override {
    const Tensor rows = output.reshape({target.count(), -1});
    const Tensor logits = rows.size(1) == 1 ? concatenate({zeros_like(rows), rows}, 1) : rows;
    const auto scores = log_softmax(logits).to_vector();
    const auto predictions = argmax(logits).to_vector<std::int64_t>();
    const auto labels = target.to_vector<std::int64_t>();
    for (std::size_t i = 0; i < labels.size(); ++i) {
      const auto label = labels[i];
      const auto prediction = predictions[i];
      if (label < 0 || label >= classes_)
        fail("the label {} is none of the model's {} classes", label, classes_);
      const auto row = std::span(scores).subspan(i * classes_, classes_);
      // Of equal scores, the first class wins, as it does in a prediction.
      const auto rank =
          std::ranges::count_if(row.first(label), [&](float x) { return x >= row[label]; }) +
          std::ranges::count_if(row.subspan(label), [&](float x) { return x > row[label]; });
      in_top_ += rank < top_k_ ? 1 : 0;
      ++counts_[label].actual;
      ++counts_[prediction].predicted;
      if (!confusion_.empty()) ++confusion_[label][prediction];
      if (prediction == label) {
        ++counts_[label].right;
      } else {
        keep_if_among_worst(mistakes_,
                            {indices[std::min(i, indices.size() - 1)], static_cast<double>(label),
                             static_cast<double>(prediction), std::exp(row[prediction])});
      }
    }
    samples_ += std::ssize(labels);
    if (!keeps_scores()) return;
    scores_.insert(scores_.end(), scores.begin(), scores.end());
    labels_.insert(labels_.end(), labels.begin(), labels.end());
  }

  void report(Evaluation& result) const override {
    std::int64_t right = 0;
    double present = 0, precision = 0, recall = 0, f1 = 0, ranked = 0,
           auroc = 0;  // NOLINT(readability-isolate-declaration)
    for (std::int64_t c = 0; c < classes_; ++c) {
      const Counts& count = counts_[c];
      right += count.right;
      present += count.actual + count.predicted > 0 ? 1 : 0;
      precision += ratio(count.right, count.predicted);
      recall += ratio(count.right, count.actual);
      f1 += ratio(2 * count.right, count.actual + count.predicted);
      if (!keeps_scores() || count.actual == 0 || count.actual == samples_) continue;
      ++ranked;
      auroc += area_under_curve(c);
    }
    result.accuracy = ratio(right, samples_);
    if (classes_ > top_k_) result.top_k_accuracy = ratio(in_top_, samples_);
    result.precision = precision / present;
    result.recall = recall / present;
    result.f1 = f1 / present;
    if (ranked > 0) result.auroc = auroc / ranked;
    result.confusion = confusion_;
    result.mistakes = mistakes_;
  }

 private:
  struct Counts {
    std::int64_t actual = 0, predicted = 0, right = 0;
  };

  bool keeps_scores() const { return samples_ * classes_ <= 1 << 24; }

  /// How often one of the class scores above one of the rest, with ties as half.
  double area_under_curve(std::int64_t c) const {
    std::vector<float> own;
    for (std::int64_t i = 0; i < samples_; ++i) {
      if (labels_[i] == c) own.push_back(scores_[i * classes_ + c]);
    }
    std::ranges::sort(own, [](float a, float b) { return std::is_lt(std::strong_order(a, b)); });
    std::int64_t halves = 0;
    for (std::int64_t i = 0; i < samples_; ++i) {
      if (labels_[i] == c) continue;
      const auto [first, end] = std::equal_range(own.begin(), own.end(), scores_[i * classes_ + c]);
      halves += 2 * (own.end() - end) + (end - first);
    }
    return ratio(halves, 2 * std::ssize(own) * (samples_ - std::ssize(own)));
  }

  std::int64_t classes_, top_k_;
  std::int64_t samples_ = 0, in_top_ = 0;
  std::vector<Counts> counts_;
  std::vector<std::vector<std::int64_t>> confusion_;
  std::vector<Mistake> mistakes_;
  std::vector<float> scores_;
  std::vector<std::int64_t> labels_;
};

class ValueTally final : public Tally {
 public:
  explicit ValueTally(const Task& task) : scale_(task.scale), offset_(task.offset) {}

  void add(const Tensor& output, const Tensor& target,
           std::span<const std::int64_t> indices) override {
    if (output.count() != target.count())
      fail("the output {} cannot be compared with the target {}", output.shape(), target.shape());
    const auto outputs = output.to_vector<double>();
    const auto targets = target.to_vector<double>();
    const auto width = targets.size() / indices.size();
    for (std::size_t row = 0; row < indices.size(); ++row) {
      Mistake worst{indices[row]};
      for (auto i = row * width; i < (row + 1) * width; ++i) {
        const double error = std::abs((outputs[i] - targets[i]) * scale_);
        errors_ += error;
        squared_errors_ += error * error;
        const double step = targets[i] - mean_;  // Welford's method.
        mean_ += step / ++count_;
        spread_ += step * (targets[i] - mean_);
        if (error > worst.severity)
          worst = {indices[row], targets[i] * scale_ + offset_, outputs[i] * scale_ + offset_,
                   error};
      }
      keep_if_among_worst(mistakes_, worst);
    }
  }

  void report(Evaluation& result) const override {
    result.rmse = std::sqrt(squared_errors_ / count_);
    result.mae = errors_ / count_;
    if (spread_ > 0) result.r2 = 1 - squared_errors_ / (spread_ * scale_ * scale_);
    result.mistakes = mistakes_;
  }

 private:
  double scale_, offset_;
  double count_ = 0, errors_ = 0, squared_errors_ = 0, mean_ = 0, spread_ = 0;
  std::vector<Mistake> mistakes_;
};

}  // namespace

std::unique_ptr<Tally> Tally::for_outputs(const Task& task, const Tensor& output,
                                          const Tensor& target) {
  using enum Task::Kind;
  const bool are_labels = !is_floating(target.dtype()) && target.rank() == 1 &&
                          output.rank() == 2 && output.size(1) > 1;
  if (task.kind == Classes || (task.kind == Automatic && are_labels))
    return std::make_unique<ClassTally>(std::max<std::int64_t>(output.count() / target.count(), 2),
                                        task.top_k);
  if (task.kind == Values ||
      (task.kind == Automatic && is_floating(target.dtype()) && output.shape() == target.shape()))
    return std::make_unique<ValueTally>(task);
  return nullptr;
}

}  // namespace stoker
