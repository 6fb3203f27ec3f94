#include <stoker/dataloader/dataloader.h>
#include <stoker/device/internal/fail.h>

#include "commands.h"
#include "data_flags.h"
#include "digest.h"
#include "terminal.h"

#include <nlohmann/json.hpp>

#include <chrono>
#include <cmath>

namespace stoker::cli {
namespace {

using Json = nlohmann::ordered_json;

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

struct Timing {
  std::int64_t samples = 0;
  double seconds = 0;
  std::string digest = {};

  double rate() const { return static_cast<double>(samples) / seconds; }
  std::string text() const {
    return fmt::format("{} samples in {}: {} samples/s", grouped(static_cast<double>(samples)),
                       duration_text(seconds), grouped(rate()));
  }
};

constexpr std::size_t most_listed = 10'000;

struct Measurements {
  std::vector<Timing> epochs;  // Under --seconds, no more than `most_listed`.
  Timing first;
  Timing later;
  double first_batch_seconds = 0;
  double seconds = 0;
};

Measurements measure(DataLoader<>& loader, Device device, std::int64_t epochs, double seconds,
                     bool with_digest) {
  Measurements result;
  const Stopwatch whole;
  bool in_time = true;
  for (std::int64_t epoch = 0; epoch < epochs && in_time; ++epoch) {
    const Stopwatch watch;
    Digest digest;
    Timing timing;
    for (const auto& batch : loader) {
      if (epoch == 0 && timing.samples == 0) result.first_batch_seconds = whole.seconds();
      if (with_digest) digest.add(batch);
      timing.samples += batch.size();
      in_time = whole.seconds() < seconds;
      if (!in_time) break;
    }
    device.synchronize();
    timing.seconds = watch.seconds();
    auto& total = epoch == 0 ? result.first : result.later;
    total = {total.samples + timing.samples, total.seconds + timing.seconds};
    if (with_digest) timing.digest = digest.text();
    if (std::isinf(seconds) || result.epochs.size() < most_listed) result.epochs.push_back(timing);
  }
  result.seconds = whole.seconds();
  return result;
}

Json to_json(const std::vector<Timing>& epochs) {
  Json list = Json::array();
  for (const auto& epoch : epochs) {
    list.push_back({{"samples", epoch.samples},
                    {"seconds", epoch.seconds},
                    {"samples_per_second", epoch.rate()}});
    if (!epoch.digest.empty()) list.back()["digest"] = epoch.digest;
  }
  return list;
}

std::string name_bottleneck(const DataLoader<>& loader, double seconds) {
  const LoaderStatistics statistics = loader.statistics();
  const double busy = statistics.work_seconds / (seconds * std::max(loader.workers(), 1));
  if (statistics.wait_seconds < seconds / 2) {
    return "The consumer: it spent more time on its batches than waiting for them.";
  }
  if (busy < 0.5) {
    return fmt::format(
        "Handing batches over: workers were busy {:.0f}% of the time. A larger "
        "--batch-size may help.",
        100 * busy);
  }
  return fmt::format(
      "Making batches: workers were busy {:.0f}% of the time. More --workers help "
      "if there are cores for them.",
      100 * busy);
}

}  // namespace

void bench(std::span<char*> arguments) {
  Flags flags("bench", "Times the loader on DATA, with a consumer that does nothing.", {"DATA"});
  flags.group("Measuring");
  flags.add("epochs", "N", "Passes over the data", "3");
  flags.add("seconds", "X", "Run for this long, in place of --epochs");
  flags.add_switch("digest", "Hash every byte of each epoch, in order");
  add_data_flags(flags, true);
  if (!flags.parse(arguments)) return;
  flags.refuse_both("epochs", "seconds");
  const bool timed = flags.given("seconds");
  const auto epochs = timed ? INT64_MAX : flags.integer("epochs", 1);
  const double seconds = timed ? flags.number("seconds") : HUGE_VAL;
  const DataSettings settings = read_data_flags(flags, true);

  const Stopwatch opening;
  const Dataset dataset = open(flags.operand(0), settings.open);
  const double open_seconds = opening.seconds();
  DataLoader loader(dataset, settings.loader);
  const auto result =
      measure(loader, settings.loader.device, epochs, seconds, flags.given("digest"));
  const LoaderStatistics statistics = loader.statistics();
  const auto peak_memory = peak_memory_bytes();
  const auto bottleneck = name_bottleneck(loader, result.seconds);

  const Report report(flags.given("json"));
  report.line(fmt::format("Loader        batches of {} to {}, workers: {}",
                          settings.loader.batch_size, to_string(settings.loader.device),
                          loader.workers()));
  report.line(fmt::format("Start         {} to open, {:.2f} ms more to the first batch",
                          duration_text(open_seconds), 1000 * result.first_batch_seconds));
  report.line("First epoch   " + result.first.text());
  if (result.later.samples > 0) report.line("Later epochs  " + result.later.text());
  for (std::size_t i = 0; flags.given("digest") && i < result.epochs.size(); ++i) {
    report.line(fmt::format("Digest {:<6} {}", i + 1, result.epochs[i].digest));
  }
  report.line(fmt::format("Peak memory   {} MB", peak_memory / 1'000'000));
  report.line("Bottleneck    " + bottleneck);
  report.finish({{"epochs", to_json(result.epochs)},
                 {"first_batch_seconds", result.first_batch_seconds},
                 {"peak_memory_bytes", peak_memory},
                 {"workers", loader.workers()},
                 {"stages",
                  {{"open", open_seconds},
                   {"make", statistics.work_seconds},
                   {"wait", statistics.wait_seconds},
                   {"consume", result.seconds - statistics.wait_seconds}}},
                 {"bottleneck", bottleneck}});
}

}  // namespace stoker::cli
