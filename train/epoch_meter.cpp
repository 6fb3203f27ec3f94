#include <stoker/device/internal/fail.h>
#include <stoker/train/internal/epoch_meter.h>

#include <cmath>

namespace stoker {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CurvePoint, step, loss, learning_rate)

void to_json(nlohmann::json& json, const EpochMetrics& epoch) {
  json = {{"epoch", epoch.epoch},
          {"train_loss", epoch.train_loss},
          {"samples", epoch.samples},
          {"seconds", epoch.seconds},
          {"data_wait", epoch.data_wait},
          {"steps", epoch.steps},
          {"total_steps", epoch.total_steps},
          {"learning_rate", epoch.learning_rate},
          {"curve", epoch.curve}};
  if (!epoch.validation) return;
  json["validated"] = epoch.validation->samples;
  for (const Metric& metric : epoch.validation->metrics())
    json["validation"][std::string(metric.name)] = metric.value;
}

void from_json(const nlohmann::json& json, EpochMetrics& epoch) {
  epoch = {json.at("epoch"),   json.at("train_loss"),  std::nullopt,
           json.at("samples"), json.at("seconds"),     json.at("data_wait"),
           json.at("steps"),   json.at("total_steps"), json.at("learning_rate"),
           json.at("curve")};
  if (!json.contains("validation")) return;
  auto& validation = epoch.validation.emplace(Evaluation{json.at("validated")});
  for (const auto& [name, value] : json["validation"].items())
    validation.set(name, value.is_null() ? NAN : value.get<double>());
}

void require_finite(std::string_view what, double value, std::int64_t epoch) {
  if (!std::isfinite(value)) {
    fail("{} became {} in epoch {}; lower the learning rate, or look for NaN in the data", what,
         std::abs(value), epoch + 1);
  }
}

void EpochMeter::start(std::int64_t epoch, std::int64_t total_steps) {
  metrics_.epoch = epoch;
  metrics_.total_steps = total_steps;
  timed_at_ = Clock::now();
  waited_before_ = feed_.wait_seconds();
}

void EpochMeter::count_batch(std::int64_t samples, std::int64_t rows) {
  loss_.count_step();
  metrics_.samples += samples;
  rows_ += rows;
}

void EpochMeter::count_step(double learning_rate) {
  constexpr std::int64_t points = 500;
  metrics_.learning_rate = learning_rate;
  const auto apart = metrics_.total_steps > 0 ? ceil_div(metrics_.total_steps, points) : 100;
  if (++metrics_.steps % apart == 0)
    requests_.push_back({loss_.read(), rows_, CurvePoint{metrics_.steps, 0, learning_rate}});
}

void EpochMeter::take_first_request() {
  auto& [reading, rows, point] = requests_.front();
  const double total = reading.value();
  require_finite("the training loss", total, metrics_.epoch);
  metrics_.train_loss = total / static_cast<double>(std::max<std::int64_t>(rows, 1));
  if (point) {
    const auto [total_before, rows_before] = std::exchange(at_last_point_, {total, rows});
    point->loss = (total - total_before) / static_cast<double>(rows - rows_before);
    metrics_.curve.push_back(*point);
  }
  requests_.pop_front();
}

void EpochMeter::time() {
  const auto now = Clock::now();
  const double waited = feed_.wait_seconds();
  const double waiting =
      metrics_.data_wait * metrics_.seconds + waited - std::exchange(waited_before_, waited);
  metrics_.seconds += std::chrono::duration<double>(now - std::exchange(timed_at_, now)).count();
  metrics_.data_wait = waiting / metrics_.seconds;
}

bool EpochMeter::has_news() {
  constexpr std::chrono::milliseconds interval(100);
  if (Clock::now() < timed_at_ + interval) return false;
  if (requests_.empty()) requests_.push_back({loss_.read(), rows_});
  if (!requests_.front().total.is_ready()) return false;
  while (!requests_.empty() && requests_.front().total.is_ready()) take_first_request();
  time();
  return true;
}

void EpochMeter::settle() {
  requests_.push_back({loss_.read(), rows_});
  while (!requests_.empty()) take_first_request();
  time();
}

EpochMetrics EpochMeter::finish() {
  settle();
  loss_.take();
  rows_ = 0;
  at_last_point_ = {};
  first_step_ = metrics_.steps;
  return std::exchange(metrics_, {.steps = first_step_});
}

nlohmann::json EpochMeter::state() const {
  return {{"metrics", metrics_},
          {"first_step", first_step_},
          {"rows", rows_},
          {"last_point", at_last_point_},
          {"loss", loss_.state()}};
}

void EpochMeter::load_state(const nlohmann::json& state) {
  metrics_ = state.at("metrics");
  first_step_ = state.at("first_step");
  rows_ = state.at("rows");
  at_last_point_ = state.at("last_point").get<decltype(at_last_point_)>();
  loss_.load_state(state.at("loss"));
}

}  // namespace stoker
