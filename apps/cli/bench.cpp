#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include "advice.h"
#include "commands.h"
#include "data_flags.h"
#include "terminal.h"

#include <nlohmann/json.hpp>

#include <format>

namespace stoker::cli {
namespace {

using Json = nlohmann::ordered_json;

void add_bench_flags(Flags& flags) {
  flags.group("Measuring");
  flags.add("epochs", "N", "Passes over the data", "3");
  flags.add("seconds", "X", "Run for this long, in place of --epochs");
  flags.add("step-ms", "X",
            "Sleep after each batch, as a training step would, and report the stall");
  flags.add_switch("cold", "Drop the files from the page cache before each epoch");
  flags.add_switch("read-only", "Time the storage alone: read, and do not decode");
  flags.add_switch("sweep", "Try several numbers of workers, and report on the best");
  flags.add("trace", "FILE", "Write a timeline as JSON, for Perfetto");
  flags.add_switch("digest", "Hash every byte of each epoch, in order");
  add_stream_flags(flags);
  add_data_flags(flags, true);
}

BenchSettings read_bench_flags(const Flags& flags) {
  flags.refuse_both("epochs", "seconds");
  flags.refuse_both("sweep", "workers");
  flags.refuse_both("read-only", "digest");
  flags.refuse_both("read-only", "stream");
  flags.refuse_both("cold", "stream");
  BenchSettings settings{.digest = flags.given("digest"),
                         .cold = flags.given("cold"),
                         .read_only = flags.given("read-only"),
                         .trace = flags.text("trace")};
  if (flags.given("seconds")) {
    settings.seconds = flags.number("seconds");
  } else {
    settings.epochs = flags.integer("epochs", 1);
  }
  if (flags.given("step-ms")) settings.step_seconds = std::min(flags.number("step-ms"), 1e9) / 1000;
  return settings;
}

bool reads_files(const Dataset& dataset) {
  bool has_any = false;
  dataset.source().for_each_file([&](const auto& /*path*/) { has_any = true; });
  return has_any;
}

/// Powers of two, the cores, and twice the cores, which pays where reads wait.
std::vector<int> worker_counts() {
  std::vector<int> counts{0};
  for (int count = 1; count < thread_budget(); count *= 2) counts.push_back(count);
  counts.insert(counts.end(), {thread_budget(), std::min(2 * thread_budget(), max_threads)});
  return counts;
}

/// Gives the fewest workers that come within 3% of the best rate.
int sweep(const BenchData& dataset, LoaderOptions loading, BenchSettings settings,
          const Report& report, Json& rows) {
  settings.trace.clear();
  std::vector<std::pair<int, double>> rates;
  for (const int workers : worker_counts()) {
    loading.workers = workers;
    const double rate =
        rates.emplace_back(workers, run_bench(dataset, loading, settings).steady_rate()).second;
    report.line(std::format("--workers {:<3} {} samples/s", workers, grouped(rate)));
    rows.push_back({{"workers", workers}, {"samples_per_second", rate}});
  }
  const double best = std::ranges::max(rates, {}, &std::pair<int, double>::second).second;
  return std::ranges::find_if(rates, [&](const auto& entry) { return entry.second >= 0.97 * best; })
      ->first;
}

std::string text_of(const Timing& timing) {
  return std::format("{} samples in {}: {} samples/s", grouped(timing.samples),
                     duration_text(timing.seconds), grouped(timing.rate()));
}

void print(const Report& report, const BenchResult& result, const BenchSettings& settings) {
  const LoaderStatistics& s = result.statistics;
  report.line("First epoch   " + text_of(result.first));
  if (result.later.samples > 0) report.line("Later epochs  " + text_of(result.later));
  for (std::size_t i = 0; settings.digest && i < result.epochs.size(); ++i) {
    report.line(std::format("Digest {:<6} {}", i + 1, result.epochs[i].digest));
  }
  const auto per_second = [&](std::int64_t bytes) {
    return bytes_text(static_cast<double>(bytes) / s.seconds);
  };
  report.line(std::format("Bytes         {}/s read, {}/s delivered", per_second(s.bytes_read),
                          per_second(s.bytes)));
  const auto wait = [&](double share) { return 1000 * s.waits.quantile(share); };
  report.line(
      std::format("Batch latency median {:.2f} ms, 90% {:.2f} ms, 99% {:.2f} ms, longest {:.2f} ms",
                  wait(0.5), wait(0.9), wait(0.99), wait(1)));
  const auto samples = static_cast<double>(std::max<std::int64_t>(s.samples, 1));
  const auto each = [&](double seconds) { return 1e6 * seconds / samples; };
  report.line(std::format(
      "Each sample   read {:.2f} us, decode {:.2f} us, transform {:.2f} us, upload {:.2f} us",
      each(s.read_seconds), each(s.decode_seconds), each(s.transform_seconds),
      each(s.upload_seconds)));
  if (settings.step_seconds > 0) {
    report.line(std::format("Stall         {:.1f}% of the time, beside steps of {} ms",
                            100 * s.wait_seconds / s.seconds, 1000 * settings.step_seconds));
  }
  if (s.resident_bytes > 0) {
    report.line("Resident      " + bytes_text(static_cast<double>(s.resident_bytes)) +
                " on the device, which later epochs do not upload");
  }
  if (s.cache_bytes > 0) {
    report.line(std::format("Cache         {}{}, which served {:.0f}% of the samples",
                            bytes_text(static_cast<double>(s.cache_bytes)),
                            s.cache_is_full ? " (full)" : "",
                            100.0 * static_cast<double>(s.cache_hits) / samples));
  }
}

Json to_json(const BenchResult& result, double open_seconds) {
  Json epochs = Json::array();
  for (const auto& epoch : result.epochs) {
    epochs.push_back({{"samples", epoch.samples},
                      {"batches", epoch.batches},
                      {"seconds", epoch.seconds},
                      {"samples_per_second", epoch.rate()}});
    if (!epoch.digest.empty()) epochs.back()["digest"] = epoch.digest;
  }
  const LoaderStatistics& s = result.statistics;
  return {{"epochs", epochs},
          {"first_batch_seconds", s.first_batch_seconds},
          {"bytes_per_second", static_cast<double>(s.bytes) / s.seconds},
          {"read_bytes_per_second", static_cast<double>(s.bytes_read) / s.seconds},
          {"batch_latency_seconds",
           {{"p50", s.waits.quantile(0.5)},
            {"p90", s.waits.quantile(0.9)},
            {"p99", s.waits.quantile(0.99)},
            {"max", s.waits.quantile(1)}}},
          {"stall", s.wait_seconds / s.seconds},
          {"workers", s.workers},
          {"skipped", s.skipped},
          {"cache", {{"bytes", s.cache_bytes}, {"hits", s.cache_hits}, {"full", s.cache_is_full}}},
          {"resident_bytes", s.resident_bytes},
          {"stages",
           {{"open", open_seconds},
            {"read", s.read_seconds},
            {"decode", s.decode_seconds},
            {"transform", s.transform_seconds},
            {"upload", s.upload_seconds},
            {"wait", s.wait_seconds},
            {"consume", s.seconds - s.wait_seconds}}}};
}

}  // namespace

void bench(std::span<char*> arguments) {
  Flags flags("bench", "Times the loader on DATA, and names the bottleneck.", {"DATA"});
  add_bench_flags(flags);
  if (!flags.parse(arguments)) return;
  const BenchSettings settings = read_bench_flags(flags);
  DataSettings data = read_data_flags(flags, true);

  if (settings.cold) data.loader.resident_bytes = 0;

  const Stopwatch opening;
  const bool streams = !settings.cold && !settings.read_only && wants_stream(flags, data.open);
  if (streams) data.open.tell("These shards are read as a stream; --no-stream indexes them first.");
  const BenchData dataset =
      streams ? BenchData(open_stream(
                    flags.operand(0), data.open,
                    data.loader.shuffle ? std::optional(data.loader.seed) : std::nullopt))
              : open(flags.operand(0), data.open);
  const double open_seconds = opening.seconds();
  if ((settings.cold || settings.read_only) && !reads_files(std::get<Dataset>(dataset))) {
    data.open.tell(
        "This format is read into memory when it is opened, so its epochs read no files.");
  }
  const Report report(flags.given("json"));
  Json rows = Json::array();
  if (flags.given("sweep")) {
    data.loader.workers = sweep(dataset, data.loader, settings, report, rows);
  }
  const BenchResult result = run_bench(dataset, data.loader, settings);
  const auto peak_memory = peak_memory_bytes();
  const auto bottleneck =
      streams ? "A stream is read by one thread at a time; 'stoker convert' writes shards with an "
                "index."
              : advise(result.statistics, std::get<Dataset>(dataset), data.loader, settings);

  report.line(std::format("Loader        batches of {} to {}, workers: {}", data.loader.batch_size,
                          to_string(data.loader.device), result.statistics.workers));
  report.line(std::format("Start         {} to open, {:.2f} ms more to the first batch",
                          duration_text(open_seconds),
                          1000 * result.statistics.first_batch_seconds));
  print(report, result, settings);
  report.line("Peak memory   " + bytes_text(static_cast<double>(peak_memory)) +
              (flags.given("sweep") ? ", over the whole sweep" : ""));
  report.line("Bottleneck    " + bottleneck);
  Json json = to_json(result, open_seconds);
  json.update({{"peak_memory_bytes", peak_memory}, {"bottleneck", bottleneck}});
  if (flags.given("sweep")) json["sweep"] = rows;
  report.finish(json);
}

}  // namespace stoker::cli
