#include "bench_run.h"

#include <stoker/dataloader/dataloader.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/internal/stored_sample.h>

#include "digest.h"
#include "terminal.h"

#include <thread>

namespace stoker::cli {
namespace {

/// A dataset's samples, read as they are stored and then forgotten.
struct OnlyRead {
  Dataset dataset;

  std::int64_t size() const { return dataset.size(); }
  std::int64_t get(std::int64_t index) const {
    const Scratch scratch;
    try {
      StoredSample(dataset.source()).read(index);
    } catch (...) {
      rethrow_for_sample(index, dataset.name(index));
    }
    return index;
  }
};

template <class T>
BenchResult time_epochs(DataLoader<T> loader, const Dataset* dataset, Device device,
                        const BenchSettings& settings) {
  constexpr std::size_t most_listed = 10'000;
  BenchResult result;
  double left = settings.seconds;
  for (std::int64_t epoch = 0; epoch < settings.epochs && (left > 0 || epoch == 0); ++epoch) {
    if (settings.cold && dataset != nullptr) {
      loader.set_epoch(epoch);  // What was read ahead came from the page cache.
      dataset->source().for_each_file(
          [](const auto& path) { RandomAccessFile(path.c_str()).drop_from_page_cache(); });
    }
    const Stopwatch watch;
    Digest digest;
    Timing timing;
    for (const auto& batch : loader) {
      if constexpr (std::same_as<T, RecordBatch>) {
        if (settings.digest) add_batch(digest, batch);
      }
      if (settings.step_seconds > 0) {
        std::this_thread::sleep_for(std::chrono::duration<double>(settings.step_seconds));
      }
      ++timing.batches;
      timing.samples += static_cast<std::int64_t>(batch.size());
      if (watch.seconds() >= left) break;
    }
    device.synchronize();
    timing.seconds = watch.seconds();
    left -= timing.seconds;
    auto& total = epoch == 0 ? result.first : result.later;
    total = {total.samples + timing.samples, total.seconds + timing.seconds};
    if (settings.digest) timing.digest = digest.text();
    if (std::isinf(left) || result.epochs.size() < most_listed) result.epochs.push_back(timing);
  }
  result.statistics = loader.statistics();
  if (!settings.trace.empty()) loader.write_trace(settings.trace);
  return result;
}

}  // namespace

BenchResult run_bench(const BenchData& data, const LoaderOptions& loading,
                      const BenchSettings& settings) {
  LoaderOptions options = loading;
  options.trace = !settings.trace.empty();
  if (const auto* stream = std::get_if<Stream<Record>>(&data))
    return time_epochs(DataLoader(*stream, options), nullptr, options.device, settings);
  const auto& dataset = std::get<Dataset>(data);
  if (!settings.read_only) {
    return time_epochs(DataLoader(dataset, options), &dataset, options.device, settings);
  }
  return time_epochs(DataLoader(OnlyRead{dataset}, detail::without_batch_work(options)), &dataset,
                     Device(), settings);
}

}  // namespace stoker::cli
