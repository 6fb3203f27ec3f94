#include "advice.h"

#include <stoker/device/resources.h>

#include <format>

namespace stoker::cli {
namespace {

std::string about_workers(const LoaderStatistics& statistics) {
  return statistics.workers < thread_budget()
             ? std::format("--workers {} would use every core", thread_budget())
             : "The workers use every core";
}

std::string about_decoding(const LoaderStatistics& statistics, const Dataset& dataset,
                           const LoaderOptions& loading) {
  if (statistics.workers < thread_budget()) return about_workers(statistics);
  if (loading.cache_bytes > 0 && !statistics.cache_is_full) {
    return "The cache holds every image so far, so more --epochs would show a higher rate";
  }
  return std::format("{}, and {} would make them quicker to decode",
                     loading.cache_bytes > 0 ? "A larger --cache would keep more images"
                                             : "--cache auto would keep the decoded images",
                     dataset.format() == "webdataset"
                         ? "'stoker convert --max-side'"
                         : "'stoker convert', above all with --max-side,");
}

}  // namespace

std::string advise(const LoaderStatistics& statistics, const Dataset& dataset,
                   const LoaderOptions& loading, const BenchSettings& settings) {
  const auto stage = [&](const char* name, double seconds, const std::string& remedy) {
    return std::format("{}: {:.0f}% of the workers' time. {}.", name,
                       100 * seconds / statistics.work_seconds, remedy);
  };
  const auto more_workers = loading.workers
                                ? "leaving out --workers would keep more reads under way"
                                : "a quicker disk would help";
  if (statistics.samples == 0) return "None: this rank gets no samples.";
  switch (statistics.bottleneck()) {
    case Bottleneck::Consumer:
      return "The consumer: the loader keeps up with it, so no flag would help.";
    case Bottleneck::HandOver:
      return std::format(
          "Handing batches over: workers were busy {:.0f}% of the time. A larger --batch-size "
          "would help.",
          100 * statistics.busy_share());
    case Bottleneck::Decoding:
      return stage("Decoding", statistics.decode_seconds,
                   about_decoding(statistics, dataset, loading));
    case Bottleneck::Transforming:
      return stage("Transforming", statistics.transform_seconds,
                   about_workers(statistics) +
                       ", and a --transform with a smaller size or fewer steps would help");
    case Bottleneck::Uploading:
      return stage("Uploading", statistics.upload_seconds,
                   "A --transform that ends in normalize sends a quarter of the bytes");
    case Bottleneck::Reading:
      break;
  }
  if (statistics.bytes_read == 0) {
    return stage("Copying from memory", statistics.read_seconds,
                 about_workers(statistics) + ", and a larger --batch-size may help");
  }
  const bool could_cache =
      dataset.has_field("image") && !settings.read_only && loading.cache_bytes == 0;
  return stage("Reading files", statistics.read_seconds,
               std::format("If the storage is slow, {}{}", more_workers,
                           could_cache ? ", and --cache auto would spare later epochs" : ""));
}

}  // namespace stoker::cli
