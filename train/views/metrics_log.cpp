#include <stoker/dataset/formats/tfrecord.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/train/views/metrics_log.h>

#include <protozero/pbf_writer.hpp>

#include <ctime>
#include <format>

namespace stoker {
namespace {

// The numbers of the fields in TensorFlow's event.proto and summary.proto.
constexpr int wall_time_field = 1, step_field = 2, version_field = 3, summary_field = 5;
constexpr int value_field = 1, tag_field = 1, simple_value_field = 2;

}  // namespace

MetricsLog::MetricsLog(std::filesystem::path folder)
    : folder_(std::move(folder)), clock_(static_cast<double>(std::time(nullptr))) {
  create_directories(folder_);
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("events.out.tfevents.") && name.ends_with(".stoker")) remove(entry.path());
  }
  table_.open(folder_ / "metrics.csv");
  events_.open(folder_ / std::format("events.out.tfevents.{:.0f}.stoker", clock_),
               std::ios::binary);
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(wall_time_field, clock_);
  event.add_string(version_field, "brain.Event:2");
  events_ << framed_record(bytes);
  update({});
}

void MetricsLog::add_event(std::int64_t step, double seconds,
                           const std::vector<std::pair<std::string, double>>& values) {
  std::string bytes;
  {
    protozero::pbf_writer event(bytes);
    event.add_double(wall_time_field, clock_ + seconds);
    event.add_int64(step_field, step);
    protozero::pbf_writer summary(event, summary_field);
    for (const auto& [tag, number] : values) {
      protozero::pbf_writer value(summary, value_field);
      value.add_string(tag_field, tag);
      value.add_float(simple_value_field, static_cast<float>(number));
    }
  }
  events_ << framed_record(bytes);
}

void MetricsLog::add_curve(const EpochMetrics& epoch) {
  for (const CurvePoint& point : epoch.curve) {
    if (point.step <= last_point_) continue;
    add_event(last_point_ = point.step, epoch.seconds,
              {{"step/loss", point.loss}, {"step/learning_rate", point.learning_rate}});
  }
}

void MetricsLog::update(const History& history, const EpochMetrics& so_far) {
  for (; epochs_ < history.size(); ++epochs_) {
    const EpochMetrics& epoch = history[epochs_];
    auto figures = epoch.figures();
    if (epochs_ == 0) {
      table_ << "epoch,steps,samples";
      for (const auto& [name, value] : figures) table_ << ',' << columns_.emplace_back(name);
      table_ << '\n';
    }
    table_ << std::format("{},{},{}", epoch.epoch + 1, epoch.steps, epoch.samples);
    for (const auto& column : columns_) {
      const auto found = std::ranges::find(figures, column, &std::pair<std::string, double>::first);
      table_ << (found == figures.end() ? "," : std::format(",{:.7g}", found->second));
    }
    table_ << '\n';
    add_curve(epoch);
    for (auto& [name, value] : figures) name.insert(0, "epoch/");
    add_event(epoch.steps, epoch.seconds, figures);
    clock_ += epoch.seconds;
  }
  add_curve(so_far);
  if (!table_.flush() || !events_.flush()) fail_with_errno("write the metrics in", folder_);
}

}  // namespace stoker
