#include <stoker/dataset/permutation.h>

#include "fixtures.h"

#include <map>
#include <set>

namespace stoker::test {
namespace {

Integers permuted(std::int64_t size, std::uint64_t seed) {
  Integers values(size);
  Permutation(size, Random(seed)).fill(0, values);
  return values;
}

TEST_CASE("a permutation has each value once, at any size, and any stretch of it stands alone") {
  for (const std::int64_t size : {1, 2, 3, 63, 64, 65, 100, 997, 4096, 60'001}) {
    auto values = permuted(size, size);
    Integers tail(size / 3);
    Permutation(size, Random(size)).fill(size - size / 3, tail);
    CHECK(std::equal(tail.rbegin(), tail.rend(), values.rbegin()));
    std::ranges::sort(values);
    CHECK(values == up_to(size));
  }
  Integers far(1000);
  Permutation(1'000'000'000'000, Random(1)).fill(999'999'999'000, far);
  CHECK(std::set(far.begin(), far.end()).size() == 1000);
  CHECK(std::ranges::max(far) < 1'000'000'000'000);
}

/// Pearson's statistic for counts that should be equal, in deviations from its own mean.
template <class Key>
double unevenness(const std::map<Key, int>& counts, double cells) {
  double total = 0;
  double squares = 0;
  for (const auto& [key, count] : counts) {
    total += count;
    squares += static_cast<double>(count) * count;
  }
  return (squares * cells / total - total - (cells - 1)) / std::sqrt(2 * (cells - 1));
}

TEST_CASE("all orders are equally likely, and neighbours are unrelated") {
  std::map<Integers, int> orders;
  for (int seed = 0; seed < 24'000; ++seed) ++orders[permuted(5, seed)];
  CHECK(std::abs(unevenness(orders, 120)) < 4);

  const auto values = permuted(60'000, 1);
  for (const std::size_t gap : {1, 246}) {  // Along a row of its grid, and down a column.
    std::map<std::pair<std::int64_t, std::int64_t>, int> pairs;
    for (std::size_t i = gap; i < values.size(); ++i) {
      ++pairs[{values[i - gap] / 2000, values[i] % 30}];
    }
    CHECK(std::abs(unevenness(pairs, 900)) < 4);
  }
}

TEST_CASE("a seed's order stays what it is") {
  DataLoader loader(Numbers{10}, {.shuffle = true});
  // Pinned, since users' results depend on it.
  CHECK(next_epoch(loader) == Integers{2, 9, 7, 0, 3, 8, 1, 6, 5, 4});
  CHECK(next_epoch(loader) == Integers{2, 4, 1, 5, 0, 9, 3, 8, 7, 6});
}

TEST_CASE("each pass is a new order that the seed gives") {
  const LoaderOptions options{.batch_size = 7, .shuffle = true, .seed = 5};
  DataLoader loader(Numbers{100}, options);
  const std::vector epochs{next_epoch(loader), next_epoch(loader), next_epoch(loader)};
  CHECK(epochs[0] != epochs[1]);
  CHECK(std::ranges::is_permutation(epochs[1], up_to(100)));

  DataLoader again(Numbers{100}, options);
  again.set_epoch(1);
  CHECK(next_epoch(again) == epochs[1]);
  CHECK(next_epoch(again) == epochs[2]);
  again.set_epoch(0);
  CHECK(again.begin()->front() == epochs[0][0]);
  CHECK(next_epoch(again) == epochs[1]);  // The pass that was left still counts.
  CHECK_ERROR(again.set_epoch(-1), "the epoch is -1");
  CHECK(again.next_epoch() == 2);

  DataLoader other(Numbers{100}, {.batch_size = 7, .shuffle = true, .seed = 6});
  CHECK(std::ranges::count(epochs, next_epoch(other)) == 0);
}

TEST_CASE("any number of workers, with uneven delays, gives the same batches") {
  Random random(1);
  for (int trial = 0; trial < 30; ++trial) {
    const auto size = 1 + random.below(300);
    LoaderOptions options{.batch_size = 1 + random.below(std::min<std::int64_t>(size, 20)),
                          .shuffle = random.below(4) > 0,
                          .seed = random.bits(),
                          .drop_last = random.below(2) == 0};
    const Numbers uneven{size, [](std::int64_t i) {
                           if (i % 37 == 0) std::this_thread::sleep_for(i % 5 * 100us);
                         }};
    std::set<std::vector<Integers>> outcomes;
    for (const int workers : {0, 1, 2, 16}) {
      options.workers = workers;
      DataLoader loader(uneven, options);
      std::vector<Integers> batches;
      for (int epoch = 0; epoch < 3; ++epoch) {
        std::ranges::move(loader, std::back_inserter(batches));
      }
      REQUIRE(std::ssize(batches) == 3 * loader.size());
      outcomes.insert(batches);
    }
    REQUIRE(outcomes.size() == 1);
  }
}

TEST_CASE("records sorted by class come mixed from the first batch") {
  DataLoader loader(Numbers{100'000}, {.batch_size = 128, .shuffle = true});
  std::set<std::int64_t> classes;
  for (const auto index : loader.peek()) classes.insert(index / 10'000);
  CHECK(classes.size() == 10);
}

TEST_CASE("the last batch is short, or dropped") {
  DataLoader whole(Numbers{10}, {.batch_size = 4});
  CHECK(whole.size() == 3);
  CHECK(next_epoch(whole) == up_to(10));
  DataLoader dropping(Numbers{10}, {.batch_size = 4, .drop_last = true});
  CHECK(dropping.size() == 2);
  CHECK(next_epoch(dropping) == up_to(8));
  CHECK(dropping.progress() == Progress{0, 8, 8});
  DataLoader one(Numbers{3}, {.batch_size = INT64_MAX, .workers = 8});
  CHECK(next_epoch(one) == up_to(3));
}

TEST_CASE("messages give sequence, worker and progress, and end with Done") {
  DataLoader loader(Numbers{10, [](auto) { std::this_thread::sleep_for(2ms); }},
                    {.batch_size = 4, .workers = 3});
  std::set<int> workers;
  for (std::int64_t epoch = 0; epoch < 3; ++epoch) {
    for (std::int64_t i = 0; i < 3; ++i) {
      const auto batch = std::get<Batch<Integers>>(loader.receive());
      CHECK(batch.sequence == i);
      CHECK(batch.batch.front() == 4 * i);
      CHECK(batch.progress == Progress{epoch, std::min<std::int64_t>(4 * i + 4, 10), 10});
      workers.insert(batch.worker);
    }
    CHECK(std::get<Done>(loader.receive()).error == nullptr);
  }
  CHECK(workers.size() > 1);
  CHECK(loader.statistics().samples == 30);
  CHECK(loader.statistics().work_seconds >= 0.06);
}

TEST_CASE("peek moves nothing") {
  DataLoader loader(Numbers{50}, {.batch_size = 20, .shuffle = true});
  Integers expected = loader.peek();
  CHECK(loader.peek() == expected);
  CHECK(loader.next_epoch() == 0);
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (const auto& batch : loader) {
      CHECK(batch == expected);
      expected = loader.peek();
    }
  }
}

}  // namespace
}  // namespace stoker::test
