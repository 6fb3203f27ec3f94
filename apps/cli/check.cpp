#include "check.h"

#include <stoker/dataloader/dataloader.h>
#include <stoker/dataset/survey.h>

#include "terminal.h"

#include <optional>

namespace stoker::cli {
namespace {

struct Checker {
  Dataset dataset;
  Transforms transforms;

  std::int64_t size() const { return dataset.size(); }
  std::variant<std::optional<ImageInfo>, Problem> get(std::int64_t index) const {
    try {
      dataset.get(index);
      if (!transforms.empty()) get_transformed(dataset, index, transforms);
      return image_info(dataset, index);
    } catch (const SampleError& error) {
      return Problem{index, dataset.name(index), error.cause()};
    }
  }
};

}  // namespace

Findings check_samples(const Dataset& dataset, const LoaderOptions& loading) {
  Findings findings;
  const Stopwatch watch;
  ProgressBar bar;
  DataLoader loader(Checker{dataset, loading.transform}, {.batch_size = 8,
                                                          .rank = loading.rank,
                                                          .world_size = loading.world_size,
                                                          .workers = loading.workers,
                                                          .timeout = loading.timeout});
  for (const auto& batch : loader) {
    findings.checked += std::ssize(batch);
    for (const auto& result : batch) {
      if (const auto* problem = std::get_if<Problem>(&result)) {
        findings.problems.push_back(*problem);
      } else if (const auto& info = std::get<0>(result)) {
        findings.images.push_back(*info);
      }
    }
    bar.show_now_and_then("Checking", loader.progress().share(), watch.seconds());
  }
  return findings;
}

}  // namespace stoker::cli
