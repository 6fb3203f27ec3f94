#include "fixtures.h"

#include <map>
#include <set>

namespace stoker::test {
namespace {

/// All of a batch: `samples` has each sample's index and the draw that its transform made.
struct Seen {
  std::vector<std::pair<std::int64_t, std::int64_t>> samples;
  std::vector<double> values;

  bool operator==(const Seen&) const = default;
};

Seen seen(const RecordBatch& batch) {
  Seen result;
  const Integers draws = integers(batch["draw"]);
  for (std::int64_t i = 0; i < batch.size(); ++i) {
    result.samples.emplace_back(batch.indices[i], draws[i]);
  }
  for (const auto& [name, tensor] : batch) {
    result.values.insert(result.values.end(), tensor.shape().begin(), tensor.shape().end());
    std::ranges::copy(tensor.to_vector<double>(), std::back_inserter(result.values));
  }
  return result;
}

/// A source, combinators, an order, a way of batching and some bad samples, all drawn at random.
class Setup {
 public:
  explicit Setup(std::uint64_t seed) : random_(seed) {
    options.batch_size = 1 + random_.below(7);
    options.shuffle = chance(2);
    options.seed = random_.bits();
    options.mode = chance(2) ? Mode::Train : Mode::Eval;
    options.shuffle_buffer = 1 + random_.below(30);
    options.transform = {
        [](Record& sample, Random& random) { sample.add("draw", label(random.below(1LL << 50))); }};
    if (chance(2)) draw_sequences();
    has_bad_samples = chance(3);
    options.on_error = has_bad_samples ? OnError::Skip : OnError::Raise;
    options.max_bad_share = 1;
    options.on_skip = [](const SampleError&) {};
    draw_source();
  }

  DataLoader<> loader(int rank, int world, std::optional<int> workers) const {
    LoaderOptions own = options;
    own.rank = rank;
    own.world_size = world;
    own.workers = workers;
    return make_(own);
  }

  /// Whether `drop_last` is sure to leave one.
  bool has_steps_for(int world) const {
    auto alone = loader(0, 1, 0);
    return std::ssize(batches_of(alone)) > 2 * world;
  }

  LoaderOptions options;
  bool has_bad_samples = false;
  bool is_stream = false;

 private:
  bool chance(int one_in) { return random_.below(one_in) == 0; }

  void draw_sequences() {
    Sequences& sequences = options.sequences.emplace(Sequences{.window = 1 + random_.below(40)});
    switch (random_.below(5)) {
      case 0:
        sequences.sort_by_length = true;
        break;
      case 1:
        sequences.buckets = {3, 7};
        break;
      case 2:
        sequences.token_budget = 12 + random_.below(30);
        break;
      case 3:
        sequences.pack_length = 12 + random_.below(10);
        break;
      default:
        sequences.multiple = 4;
    }
  }

  Dataset draw_dataset() {
    const auto key = random_.bits();
    Dataset data(Made{20 + random_.below(100), [key, varies = options.sequences.has_value(),
                                                breaks = has_bad_samples](std::int64_t i) {
                        Random own = Random(key).fork(i);
                        if (breaks && own.below(15) == 0) throw std::runtime_error("broken");
                        if (own.below(40) == 0) std::this_thread::sleep_for(own.below(300) * 1us);
                        return Record{
                            {"tokens", Tensor::from(Integers(varies ? own.below(12) : 2, i))},
                            {"label", label(i % 3)}};
                      }});
    for (int step = 0; step < 2; ++step) {
      switch (random_.below(9)) {
        case 0:
          data = slice(data, 1, -1);
          break;
        case 1:
          data = repeat(data, 2);
          break;
        case 2:
          data = concatenate(data, slice(data, 0, 9, 2));
          break;
        case 3:
          data = random_split(data, {0.8, 0.2}, key)[0];
          break;
        case 4:
          data = filter(data, [](const Record& r) { return r["label"].item<int>() > 0; });
          break;
        case 5:
          data =
              map(data, [](Record r) { return r["label"] = label(r["label"].item<int>() + 1), r; });
          break;
        default:
          break;
      }
    }
    return data;
  }

  void draw_source() {
    const Dataset data = draw_dataset();
    const auto loading = [](const auto& source) {
      return [source](const LoaderOptions& own) { return DataLoader<>(source, own); };
    };
    make_ = loading(data);
    std::vector<double> weights(data.size());
    for (auto& weight : weights) weight = 0.1 + random_.uniform();
    switch (random_.below(8)) {
      case 0:
      case 1:
        is_stream = true;
        make_ = loading(map(counting(data.size()), [data](std::int64_t i) { return data.get(i); }));
        break;
      case 2:
        make_ = loading(mix({data, draw_dataset()}, {1, 2}));
        break;
      case 3:
        options.sampler = weighted_sampler(weights, {.replacement = chance(2)});
        break;
      case 4:
        options.sampler = [size = data.size()](std::int64_t epoch, Random& random) {
          Integers indices(30 + epoch);
          for (auto& index : indices) index = random.below(size);
          return indices;
        };
        break;
      default:
        break;
    }
  }

  Random random_;
  std::function<DataLoader<>(const LoaderOptions&)> make_;
};

/// The next message, which is nothing for the end of a pass.
std::optional<Seen> take(DataLoader<>& loader) {
  auto message = loader.receive();
  if (const auto* batch = std::get_if<0>(&message)) return seen(batch->batch);
  if (const auto error = std::get<Done>(message).error) std::rethrow_exception(error);
  return std::nullopt;
}

std::optional<int> any_workers(Random& random) {
  return std::array<std::optional<int>, 6>{0, 1, 2, 3, 9, std::nullopt}[random.below(6)];
}

TEST_CASE("any pipeline, workers, ranks and resume points give the one-threaded, unbroken run") {
  const Threads threads(checkable_threads);
  for (int seed = 0; seed < trials(120); ++seed) {
    CAPTURE(seed);
    Setup setup(seed);
    Random random(~seed);
    const int world = 1 + static_cast<int>(random.below(4));
    setup.options.drop_last = random.below(3) == 0 && setup.has_steps_for(world);
    std::set<std::vector<std::size_t>> ends_of_ranks;
    for (int rank = 0; rank < world; ++rank) {
      std::vector<std::optional<Seen>> expected;
      std::vector<std::size_t> ends;
      for (auto plain = setup.loader(rank, world, 0); ends.size() < 2;) {
        if (!expected.emplace_back(take(plain))) ends.push_back(expected.size());
      }
      ends_of_ranks.insert(ends);

      auto loader = setup.loader(rank, world, any_workers(random));
      for (std::size_t i = 0; i < expected.size(); ++i) {
        while (random.below(expected[i] ? 12 : 3) == 0) {
          const std::string state = loader.state();
          if (random.below(4) > 0) loader = setup.loader(rank, world, any_workers(random));
          loader.load_state(state);
          REQUIRE(loader.state() == state);
        }
        if (expected[i] && random.below(9) == 0) REQUIRE(seen(loader.peek()) == expected[i]);
        REQUIRE(take(loader) == expected[i]);
      }
    }
    if (setup.options.mode == Mode::Train) REQUIRE(ends_of_ranks.size() == 1);
  }
}

TEST_CASE("on another world size, a state goes on with exactly the samples not yet seen") {
  const Threads threads(checkable_threads);
  using Counts = std::map<std::pair<std::int64_t, std::int64_t>, int>;
  for (int seed = 1000; seed < 1000 + trials(120); ++seed) {
    CAPTURE(seed);
    const Setup setup(seed);
    const bool groups = setup.options.sequences && setup.options.sequences->groups();
    // A stream's replacements come from the step that they are for.
    if (setup.has_bad_samples && setup.options.mode == Mode::Train && setup.is_stream && !groups) {
      continue;
    }
    const auto count = [](const RecordBatch& batch, Counts& counts) {
      for (const auto& sample : seen(batch).samples) ++counts[sample];
    };
    Counts expected;
    auto alone = setup.loader(0, 1, 0);
    for (const auto& batch : alone) count(batch, expected);
    const auto batches = alone.statistics().batches;

    Random random(seed);
    Counts counts;
    std::string state = setup.loader(0, 1, 0).state();
    for (bool is_over = false; !is_over;) {
      const int world = 1 + static_cast<int>(random.below(4));
      // Rank 0 says where the leg ends, and its state is the one that is kept.
      auto left = 1 + random.below(1 + batches / 2 / world);
      std::int64_t last_step = INT64_MAX;
      std::string saved;
      for (int rank = 0; rank < world; ++rank) {
        auto loader = setup.loader(rank, world, any_workers(random));
        loader.load_state(state);
        for (auto message = loader.receive(); message.index() == 0; message = loader.receive()) {
          const auto& batch = std::get<0>(message);
          if (batch.sequence > last_step) break;
          count(batch.batch, counts);
          if (rank == 0 && --left == 0) {
            std::tie(last_step, saved) = std::pair(batch.sequence, loader.state());
          }
          if (batch.sequence == last_step) REQUIRE(loader.state() == saved);
        }
      }
      is_over = saved.empty();
      state = saved;
    }
    if (setup.options.mode == Mode::Eval) {
      REQUIRE(counts == expected);
      continue;
    }
    // Training fills its last step up, by at most a batch for each other rank.
    int extra = 0;
    for (const auto& [sample, times] : expected) REQUIRE(counts[sample]-- >= times);
    for (const auto& [sample, times] : counts) extra += times;
    if (!groups) REQUIRE(extra < 4);
  }
}

}  // namespace
}  // namespace stoker::test
