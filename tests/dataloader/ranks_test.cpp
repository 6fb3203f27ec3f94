#include "fixtures.h"

#include <set>

namespace stoker::test {
namespace {

using Batches = std::vector<Integers>;

/// Each rank's first epoch.
template <class D>
std::vector<Batches> on_ranks(const D& data, int world, LoaderOptions options) {
  std::vector<Batches> ranks;
  options.world_size = world;
  for (options.rank = 0; options.rank < world; options.rank = static_cast<int>(ranks.size())) {
    DataLoader loader(data, options);
    const auto expected = std::pair(loader.size(), loader.items());
    const auto& batches = ranks.emplace_back(batches_of(loader));
    if (options.on_error == OnError::Raise) {
      REQUIRE(std::pair(std::ssize(batches), loader.statistics().samples) == expected);
    }
  }
  return ranks;
}

Integers joined(const std::vector<Batches>& ranks) {
  Integers all;
  for (const auto& batches : ranks) {
    for (const auto& batch : batches) append(all, batch);
  }
  return sorted(all);
}

TEST_CASE("evaluation counts each sample once, and training wraps round to equal steps") {
  CHECK(on_ranks(Numbers{10}, 4, {.batch_size = 3}) ==
        std::vector<Batches>{{{0, 1, 2}}, {{3, 4, 5}}, {{6, 7}}, {{8, 9}}});
  CHECK(on_ranks(Numbers{5}, 2, {.batch_size = 2}) ==
        std::vector<Batches>{{{0, 1}, {4}}, {{2, 3}}});
  CHECK(on_ranks(Numbers{5}, 2, {.batch_size = 2, .mode = Mode::Train}) ==
        std::vector<Batches>{{{0, 1}, {4}}, {{2, 3}, {0}}});
  CHECK(on_ranks(Numbers{5}, 2, {.batch_size = 2, .drop_last = true}) ==
        std::vector<Batches>{{{0, 1}}, {{2, 3}}});
  CHECK(on_ranks(Numbers{5}, 2, {.batch_size = 3, .batch_is_global = true}) ==
        std::vector<Batches>{{{0, 1}, {3}}, {{2}, {4}}});
}

TEST_CASE("there may be fewer samples than ranks") {
  CHECK(on_ranks(Numbers{1}, 4, {.shuffle = true}) == std::vector<Batches>(4, {{0}}));
  CHECK(on_ranks(Numbers{2}, 3, {}) == std::vector<Batches>{{{0}}, {{1}}, {}});
  DataLoader idle(Numbers{2}, {.rank = 2, .world_size = 3});
  CHECK_ERROR(idle.peek(), "this rank gets no samples");
}

TEST_CASE("ranks with no seed agree on a random split and on its order") {
  std::vector<Batches> ranks;
  for (int rank = 0; rank < 4; ++rank) {
    DataLoader loader(random_split(Numbers{100}, {0.8, 0.2})[0],
                      {.batch_size = 5, .shuffle = true, .rank = rank, .world_size = 4});
    ranks.push_back(batches_of(loader));
  }
  DataLoader held_out(random_split(Numbers{100}, {0.8, 0.2})[1]);
  ranks.push_back(batches_of(held_out));
  CHECK(joined(ranks) == up_to(100));
}

TEST_CASE("ranks must make sense") {
  CHECK_ERROR(DataLoader(Numbers{3}, {.rank = 1}), "give both rank and world_size");
  CHECK_ERROR(DataLoader(Numbers{3}, {.rank = 2, .world_size = 2}), "the rank is 2");
  CHECK_ERROR(DataLoader(Numbers{3}, {.rank = 0, .world_size = 0}), "the world size is 0");
  CHECK_ERROR(
      DataLoader(Numbers{7}, {.batch_size = 4, .drop_last = true, .rank = 0, .world_size = 2}),
      "drop_last leaves no batch");
}

LoaderOptions skipping(LoaderOptions options, Integers& reported) {
  options.on_error = OnError::Skip;
  options.on_skip = [&reported](const SampleError& error) { reported.push_back(error.index()); };
  return options;
}

TEST_CASE("skipping drops a sample in evaluation and replaces it in training, and reports it") {
  const Numbers numbers{21, failing_at({0, 6, 7})};
  Integers reported;
  Integers good = up_to(21);
  std::erase_if(good, [](auto i) { return i == 0 || i == 6 || i == 7; });
  CHECK(joined(on_ranks(numbers, 2, skipping({.batch_size = 2}, reported))) == good);
  CHECK(reported == Integers{0, 6, 7});

  const auto ranks =
      on_ranks(numbers, 3, skipping({.batch_size = 1, .shuffle = true}, reported = {}));
  for (const auto& batches : ranks) CHECK(batches.size() == 7);
  const Integers all = joined(ranks);
  CHECK(all.size() == 21);
  CHECK(std::ranges::equal(std::set(all.begin(), all.end()), good));
  CHECK(sorted(reported) == Integers{0, 6, 7});
  // The replacements, too, are the same on any number of ranks.
  CHECK(joined(on_ranks(numbers, 1, skipping({.batch_size = 5, .shuffle = true}, reported))) ==
        all);
}

TEST_CASE("rows that are left keep their own fields, whichever are dropped") {
  const Threads one(1);
  Integers reported;
  const Made records{9, [](std::int64_t i) {
                       failing_at({0, 4, 8})(i);
                       return Record{{"label", label(i)},
                                     {"boxes", full({i % 3 + 1, 4}, static_cast<double>(i))}};
                     }};
  DataLoader loader(records, skipping({.batch_size = 9}, reported));
  const RecordBatch batch = *loader.begin();
  CHECK(batch.indices == Integers{1, 2, 3, 5, 6, 7});
  CHECK(integers(batch["label"]) == batch.indices);
  CHECK(integers(batch["boxes"].select(1, 0).select(1, 0)) == batch.indices);
  CHECK(loader.statistics().skipped == 3);
  CHECK_ERROR(DataLoader(records).peek(), "sample 0: broken");
}

TEST_CASE("skipping stops past its share, which starts afresh in each epoch") {
  Integers reported;
  const auto run = [&](std::int64_t size, std::int64_t bad, std::optional<double> share) {
    DataLoader loader(Numbers{size, failing_at(up_to(bad))},
                      skipping({.max_bad_share = share}, reported));
    for (int epoch = 0; epoch < 2; ++epoch) REQUIRE(std::ssize(next_epoch(loader)) == size - bad);
  };
  run(100, 10, {});
  CHECK_ERROR(run(100, 11, {}), "too many bad samples: 10 may be skipped");
  run(2000, 20, {});
  CHECK_ERROR(run(2000, 21, {}), "one more is sample 20: broken");
  CHECK_ERROR(run(6, 4, {}), "3 may be skipped");
  run(100, 29, 0.29);
  CHECK_ERROR(run(100, 1, 0.0), "0 may be skipped");
  CHECK_ERROR(run(100, 1, 1.5), "max_bad_share is 1.5");

  DataLoader all_bad(Numbers{50, failing_at(up_to(50))}, skipping({.shuffle = true}, reported));
  CHECK_ERROR(next_epoch(all_bad), "too many bad samples");
  DataLoader batching(
      Numbers{9}, [](const Integers&) -> int { throw Error("batcher"); }, skipping({}, reported));
  CHECK_ERROR(batching.begin(), "batcher");
}

}  // namespace
}  // namespace stoker::test
