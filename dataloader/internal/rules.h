#pragma once

#include <stoker/dataloader/internal/watch_list.h>
#include <stoker/dataloader/pipeline.h>

namespace stoker::detail {

/// A loader's pipeline and options, checked and with every default filled in. Its workers share it.
struct Rules {
  /// Throws if the options are out of range or do not fit the source.
  explicit Rules(const Blueprint& blueprint);

  /// A rank's part of one step.
  struct Share {
    std::int64_t first;
    std::int64_t count;
  };
  /// Of the step that starts with `left` samples to go. In training it may reach past them.
  Share share_of(std::int64_t left) const;

  bool is_stream() const { return !pipeline->traits().samples; }
  /// Null unless samples are grouped by their lengths.
  const Sequences* grouping() const {
    return options.sequences && options.sequences->groups() ? &*options.sequences : nullptr;
  }
  /// Whether each step waits for those before it. Then each is asked for on its own, once.
  bool plans_in_turns() const { return is_stream() || grouping() != nullptr; }
  bool skips() const { return options.on_error == OnError::Skip; }
  bool has_timeout() const { return options.timeout.count() > 0; }
  WatchList* watch_list() const { return has_timeout() ? &under_way : nullptr; }
  /// The most samples that this rank may skip in an epoch of so many for all ranks.
  std::int64_t most_skipped(std::int64_t epoch_samples) const;

  LoaderOptions options;
  std::shared_ptr<const Pipeline> pipeline;
  const SamplerRules* sampler = nullptr;
  std::shared_ptr<const Blocks> blocks;  // If it shuffles by them.
  std::int64_t first_index = 0;          // With `samples`, the part of the dataset that is loaded.
  std::int64_t samples = 0;
  int rank = 0;
  int world = 1;
  std::int64_t step_size = 0;   // Over all ranks.
  std::int64_t batch_size = 0;  // The most on one.
  bool is_random = false;
  bool trains = false;
  mutable WatchList under_way;  // If there is a time-out.
};

}  // namespace stoker::detail
