#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

struct Mistake {
  std::int64_t index = 0;  // In the dataset.
  double target = 0;       // A class's number, or a value; as is the next.
  double prediction = 0;
  double severity = 0;  // The wrong class's probability, or the size of the error.
};

struct Metric {
  std::string_view name;
  double value;
  bool is_better_higher;
};

/// Over all the samples that this rank got. Each metric is there if it applies.
struct Evaluation {
  std::int64_t samples = 0;
  double loss = 0;
  std::optional<double> accuracy = {};
  std::optional<double> top_k_accuracy = {};  // If there are more than k classes.
  /// Plain means over the classes that occur, as targets or as predictions.
  std::optional<double> precision = {}, recall = {}, f1 = {};
  /// The mean over the classes of each against the rest, by its softmax. It needs all the outputs
  /// at once, so it is left out above 2^24 of them.
  std::optional<double> auroc = {};
  std::optional<double> rmse = {}, mae = {}, r2 = {};
  std::optional<double> perplexity = {};  // Of sequences.

  /// The counts by target and then by prediction, for up to 1,000 classes.
  std::vector<std::vector<std::int64_t>> confusion = {};
  /// The 24 worst, worst first.
  std::vector<Mistake> mistakes = {};

  /// The loss and those that are there, named as the members are.
  std::vector<Metric> metrics() const;
  /// Throws, listing them, if this is not one.
  Metric metric(std::string_view name) const;
  void set(std::string_view name, double value);
};

/// The mean training loss since the point before.
struct CurvePoint {
  std::int64_t step = 0;
  double loss = 0;
  double learning_rate = 0;
};

struct EpochMetrics {
  std::int64_t epoch = 0;  // From 0.
  double train_loss = 0;
  std::optional<Evaluation> validation = {};
  std::int64_t samples = 0;
  double seconds = 0;    // Of the training pass, with its loading.
  double data_wait = 0;  // The share of that spent waiting for batches.
  /// The optimizer's steps since the fit began, and in all of it, or 0 if that is not known.
  std::int64_t steps = 0;
  std::int64_t total_steps = 0;
  double learning_rate = 0;  // Of the last step.
  /// A whole fit has some 500 points.
  std::vector<CurvePoint> curve = {};

  double samples_per_second() const { return static_cast<double>(samples) / seconds; }
  /// All the figures, with "val_" before those of the validation.
  std::vector<std::pair<std::string, double>> figures() const;
};

using History = std::vector<EpochMetrics>;

}  // namespace stoker
