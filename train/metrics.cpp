#include <stoker/device/internal/fail.h>
#include <stoker/train/metrics.h>

#include <algorithm>
#include <array>

namespace stoker {
namespace {

struct OptionalMetric {
  std::string_view name;
  std::optional<double> Evaluation::* member;
  bool is_better_higher = true;
};

constexpr std::array<OptionalMetric, 10> optional_metrics{{
    {"accuracy", &Evaluation::accuracy},
    {"top_k_accuracy", &Evaluation::top_k_accuracy},
    {"precision", &Evaluation::precision},
    {"recall", &Evaluation::recall},
    {"f1", &Evaluation::f1},
    {"auroc", &Evaluation::auroc},
    {"rmse", &Evaluation::rmse, false},
    {"mae", &Evaluation::mae, false},
    {"r2", &Evaluation::r2},
    {"perplexity", &Evaluation::perplexity, false},
}};

}  // namespace

std::vector<Metric> Evaluation::metrics() const {
  std::vector<Metric> all{{"loss", loss, false}};
  for (const auto& [name, member, is_better_higher] : optional_metrics) {
    if (const auto& value = this->*member) all.push_back({name, *value, is_better_higher});
  }
  return all;
}

Metric Evaluation::metric(std::string_view name) const {
  const auto all = metrics();
  const auto found = std::ranges::find(all, name, &Metric::name);
  if (found == all.end())
    fail("this validation has no metric '{}', only: {}", name,
         listed(all, [](const Metric& m) { return m.name; }));
  return *found;
}

void Evaluation::set(std::string_view name, double value) {
  const auto* found = std::ranges::find(optional_metrics, name, &OptionalMetric::name);
  if (name == "loss") {
    loss = value;
  } else if (found != optional_metrics.end()) {
    this->*found->member = value;
  } else {
    fail("'{}' is no metric", name);
  }
}

std::vector<std::pair<std::string, double>> EpochMetrics::figures() const {
  std::vector<std::pair<std::string, double>> all{{"train_loss", train_loss}};
  for (const Metric& metric : validation ? validation->metrics() : std::vector<Metric>())
    all.emplace_back("val_" + std::string(metric.name), metric.value);
  all.insert(all.end(), {{"learning_rate", learning_rate},
                         {"seconds", seconds},
                         {"samples_per_second", samples_per_second()},
                         {"data_wait", data_wait}});
  return all;
}

}  // namespace stoker
