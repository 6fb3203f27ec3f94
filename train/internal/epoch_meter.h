#pragma once

#include <stoker/train/internal/pass_tools.h>
#include <stoker/train/metrics.h>
#include <stoker/train/parallel/feed.h>

#include <nlohmann/json.hpp>

#include <chrono>
#include <deque>

namespace stoker {

void to_json(nlohmann::json& json, const EpochMetrics& epoch);
void from_json(const nlohmann::json& json, EpochMetrics& epoch);

/// Throws the error for a fit that has diverged, unless `value` is finite.
void require_finite(std::string_view what, double value, std::int64_t epoch);

/// Measures the epoch under way. Only `settle` and `finish` wait for the device.
class EpochMeter {
 public:
  EpochMeter(const Feed& feed, Device device) : feed_(feed), loss_(device) {}

  /// For steps to add to.
  RunningTotal& loss() { return loss_; }
  const EpochMetrics& so_far() const { return metrics_; }
  std::int64_t first_step() const { return first_step_; }

  /// Starts the clock, for a new epoch or for the rest of one.
  void start(std::int64_t epoch, std::int64_t total_steps);
  void count_batch(std::int64_t samples, std::int64_t rows);
  void count_step(double learning_rate);
  /// Whether `so_far` has been renewed, which it is some ten times a second.
  bool has_news();
  /// Brings `so_far` up to date.
  void settle();
  /// Gives the epoch, and makes ready for the next.
  EpochMetrics finish();

  /// After `settle`.
  nlohmann::json state() const;
  void load_state(const nlohmann::json& state);

 private:
  using Clock = std::chrono::steady_clock;
  struct Request {
    RunningTotal::Reading total;
    std::int64_t rows;
    std::optional<CurvePoint> point = std::nullopt;
  };

  void take_first_request();
  void time();

  const Feed& feed_;
  RunningTotal loss_;
  EpochMetrics metrics_;
  std::int64_t first_step_ = 0;
  std::int64_t rows_ = 0;
  std::pair<double, std::int64_t> at_last_point_;  // The total, and the rows.
  std::deque<Request> requests_;
  Clock::time_point timed_at_;
  double waited_before_ = 0;
};

}  // namespace stoker
