#include <stoker/dataloader/internal/rules.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <mutex>
#include <print>

namespace stoker::detail {
namespace {

void warn_of_missing_ranks() {
  static std::once_flag warned;
  if (const int ranks = launched_ranks(); ranks > 1) {
    std::call_once(warned, [&] {
      std::print(stderr,
                 "stoker: this is one of {} processes, and a loader has no rank and world size, so "
                 "each reads the same samples. Give them, or rank 0 of 1 if that is meant.\n",
                 ranks);
    });
  }
}

void print_skipped(const SampleError& error) {
  std::print(stderr, "stoker: skipped {}\n", error.what());
}

LoaderOptions checked(LoaderOptions options) {
  if (options.batch_size < 1) fail("the batch size is {} and must be positive", options.batch_size);
  if (options.shuffle_buffer < 1) {
    fail("the shuffle buffer's size is {} and must be positive", options.shuffle_buffer);
  }
  if (options.sequences) options.sequences->check();
  if (options.rank.has_value() != options.world_size.has_value()) {
    fail("give both rank and world_size, or neither");
  }
  const int world = options.world_size.value_or(1);
  if (world < 1 || world > most_ranks) {
    fail("the world size is {} and must be from 1 to {}", world, most_ranks);
  }
  if (const int rank = options.rank.value_or(0); rank < 0 || rank >= world) {
    fail("the rank is {} and must be from 0 to {}", rank, world - 1);
  }
  if (const double share = options.max_bad_share.value_or(0); !(share >= 0 && share <= 1)) {
    fail("max_bad_share is {} and must be from 0 to 1", share);
  }
  if (const int workers = options.workers.value_or(0); workers < 0 || workers > max_threads) {
    fail("the number of workers is {} and must be from 0 to {}", workers, max_threads);
  }
  check_timeout(options.timeout);
  if (options.timeout.count() > 0 && options.workers == 0) {
    fail("a time-out needs a worker, since the caller's own thread cannot be interrupted");
  }
  if (!options.rank) warn_of_missing_ranks();
  return options;
}

}  // namespace

Rules::Rules(const Blueprint& blueprint)
    : options(checked(blueprint.options)),
      pipeline(blueprint.make(blueprint)),
      samples(pipeline->traits().samples.value_or(0)),
      rank(options.rank.value_or(0)),
      world(options.world_size.value_or(1)) {
  const SamplerRules* mixing = pipeline->traits().sampler.rules();
  sampler = mixing != nullptr ? mixing : options.sampler.rules();
  if (options.sampler.rules() != nullptr && (mixing != nullptr || is_stream())) {
    fail("a {} has an order of its own, and takes no sampler", is_stream() ? "stream" : "mixture");
  }
  if (blueprint.range) {
    first_index = blueprint.range->first;
    samples = blueprint.range->second - first_index;
  }
  if (!is_stream() && samples < 1) fail("the dataset has no samples");
  if (samples > most_samples) {
    fail("the dataset has {} samples, and the limit is {}", samples, most_samples);
  }

  if (FindBlocks find = pipeline->traits().blocks; find && options.shuffle && sampler == nullptr) {
    if (blueprint.range) {
      find = renumbered(find, IndexMap::slicing(first_index + samples, first_index, INT64_MAX, 1));
    }
    if (find) blocks = std::make_shared<const Blocks>(find());
  }

  const auto given = std::min(options.batch_size, most_samples / most_ranks);
  step_size = options.batch_is_global ? std::max<std::int64_t>(given, world) : given * world;
  batch_size = ceil_div(step_size, world);
  if (!options.on_skip) options.on_skip = print_skipped;
  is_random = options.shuffle || sampler != nullptr;
  trains = options.mode.value_or(is_random ? Mode::Train : Mode::Eval) == Mode::Train;
}

Rules::Share Rules::share_of(std::int64_t left) const {
  const auto taken = std::min(trains ? round_up(left, world) : left, step_size);
  const auto each = taken / world;
  const auto extra = taken % world;
  return {rank * each + std::min<std::int64_t>(rank, extra), each + (rank < extra ? 1 : 0)};
}

std::int64_t Rules::most_skipped(std::int64_t epoch_samples) const {
  if (options.max_bad_share == 1) {
    return INT64_MAX;  // Grouping may give a rank more than its share.
  }
  const auto own = static_cast<double>(ceil_div(epoch_samples, world));
  const auto by_share =
      static_cast<std::int64_t>(options.max_bad_share.value_or(0.01) * own + 1e-9);
  if (options.max_bad_share) return by_share;
  return std::max(by_share, std::min<std::int64_t>(10, epoch_samples / 2));
}

}  // namespace stoker::detail
