#include "fixtures.h"

#include <numeric>
#include <set>

namespace stoker::test {
namespace {

/// How far the count of `value` is from its expected share, in standard deviations.
double surprise(const Integers& draws, std::int64_t value, double share) {
  const auto count = static_cast<double>(std::ranges::count(draws, value));
  const auto all = static_cast<double>(draws.size());
  return std::abs(count - share * all) / std::sqrt(all * share * (1 - share));
}

Integers drawn(std::int64_t size, const Sampler& sampler) {
  DataLoader loader(Numbers{size}, {.batch_size = 1000, .sampler = sampler});
  return next_epoch(loader);
}

TEST_CASE("a weighted sampler follows its weights, and never draws one of 0") {
  const Integers draws =
      drawn(5, weighted_sampler({0, 1e307, 3e307, 16e307, 0}, {.samples = 20'000}));
  CHECK(std::ranges::min(draws) == 1);
  CHECK(std::ranges::max(draws) == 3);
  CHECK(surprise(draws, 1, 0.05) < 4);
  CHECK(surprise(draws, 3, 0.8) < 4);

  DataLoader loader(Numbers{4}, {.sampler = weighted_sampler({1, 0, 2, 7}, {.replacement = false}),
                                 .workers = 0});
  Integers firsts;
  Integers seconds;
  for (int epoch = 0; epoch < 3000; ++epoch) {
    const Integers order = next_epoch(loader);
    REQUIRE(sorted(order) == Integers{0, 2, 3});
    firsts.push_back(order[0]);
    seconds.push_back(order[1]);
  }
  CHECK(surprise(firsts, 3, 0.7) < 4);
  CHECK(surprise(seconds, 0, 0.7 / 3 + 0.2 / 8) < 4);

  CHECK_ERROR(weighted_sampler({1, -1}), "the weight of sample 1 is -1");
  CHECK_ERROR(weighted_sampler({NAN}), "the weight of sample 0 is nan");
  CHECK_ERROR(weighted_sampler({0, 0}), "no weight above 0");
  CHECK_ERROR(weighted_sampler({1, 0}, {.samples = 2, .replacement = false}),
              "can draw from 1 to 1");
  CHECK_ERROR(drawn(3, weighted_sampler({1, 1})), "made for 2 samples, and the dataset has 3");
}

TEST_CASE("a balanced sampler draws each class equally often") {
  Integers labels(9000, 7);
  labels.resize(9900, 2);
  labels.resize(10'000, 0);
  Integers classes =
      drawn(10'000, balanced_sampler(from_tensors({{"label", Tensor::from(labels)}})));
  for (auto& value : classes) value = labels[value];
  for (const int value : {0, 2, 7}) CHECK(surprise(classes, value, 1.0 / 3) < 4);
}

TEST_CASE("your own sampler may use the standard library on its generator") {
  const Integers order = drawn(50, [](auto, Random& random) {
    std::vector<int> indices(50);
    std::iota(indices.begin(), indices.end(), 0);
    std::shuffle(indices.begin(), indices.end(), random);
    return indices;
  });
  CHECK(order != up_to(50));
  CHECK(sorted(order) == up_to(50));
}

TEST_CASE("drawing with replacement misses a share of 1/e, and without it none comes twice") {
  const Integers draws = drawn(10'000, random_sampler());
  CHECK(std::abs(std::ssize(std::set(draws.begin(), draws.end())) - 6321) < 130);
  const Integers some = drawn(100, random_sampler({.samples = 60, .replacement = false}));
  CHECK(std::set(some.begin(), some.end()).size() == 60);
}

TEST_CASE("your own sampler is called once an epoch, when that epoch begins") {
  Integers calls;
  DataLoader loader(Numbers{9}, {.batch_size = 2, .sampler = [&](std::int64_t epoch, Random&) {
                                   calls.push_back(epoch);
                                   return epoch < 2 ? Integers(3 + epoch, 8 - epoch) : Integers{9};
                                 }});
  CHECK(loader.size() == 2);
  CHECK(next_epoch(loader) == Integers{8, 8, 8});
  CHECK(calls == Integers{0});
  CHECK(next_epoch(loader) == Integers{7, 7, 7, 7});
  CHECK_ERROR(loader.begin(), "the sampler gave the index 9, and there are 9 samples");
}

TEST_CASE("samplers, mixtures, streams and groups keep the order that a seed gives") {
  // Pinned, since saved states depend on it.
  CHECK(drawn(9, random_sampler({.samples = 5})) == Integers{5, 1, 0, 0, 3});
  CHECK(drawn(5, weighted_sampler({1, 2, 3, 4, 5})) == Integers{2, 4, 4, 1, 1});
  DataLoader mixed(mix({Numbers{3}, Numbers{5}}, {1, 1}));
  CHECK(next_epoch(mixed) == Integers{0, 3, 2, 4, 1, 2, 2, 0});
  DataLoader buffered(counting(8), {.shuffle = true, .shuffle_buffer = 3});
  CHECK(next_epoch(buffered) == Integers{2, 0, 3, 5, 1, 7, 6, 4});
  const Threads one(1);
  const auto firsts = [](const std::vector<Integers>& items) {
    Integers batch(items.size());
    std::ranges::transform(items, batch.begin(), [](const Integers& item) { return item[0]; });
    return batch;
  };
  DataLoader grouped(map(Numbers{8}, [](auto i) { return Integers(1 + i % 4, i); }), firsts,
                     {.shuffle = true, .sequences = Sequences{.token_budget = 4}});
  CHECK(next_epoch(grouped) == Integers{2, 5, 1, 3, 7, 4, 0, 6});
}

TEST_CASE("a mixture keeps its shares throughout, and reshuffles a source only when it is spent") {
  const auto from = [](std::int64_t first, std::int64_t count) {
    return slice(Numbers{9999}, first, first + count);
  };
  DataLoader loader(mix({from(0, 7), from(1000, 500), from(2000, 0), from(3000, 30)}, {2, 7, 0, 1},
                        {.samples = 330}));
  std::array<Integers, 4> sources;
  std::int64_t taken = 0;
  for (int epoch = 0; epoch < 10; ++epoch) {
    for (const auto item : next_epoch(loader)) {
      sources.at(item / 1000).push_back(item % 1000);
      REQUIRE(std::abs(static_cast<double>(sources[1].size()) -
                       0.7 * static_cast<double>(++taken)) < 2);
    }
  }
  for (const auto& [source, size] : {std::pair{0, 7}, {1, 500}, {3, 30}}) {
    const Integers& items = sources.at(source);
    std::set<Integers> rounds;
    for (auto first = items.begin(); items.end() - first >= size; first += size) {
      REQUIRE(sorted(*rounds.emplace(first, first + size).first) == up_to(size));
    }
    CHECK(std::ssize(rounds) > std::ssize(items) / size * 9 / 10);
  }
  const auto mixed = loader.statistics().mixed;
  CHECK(mixed[0].samples == std::ssize(sources[0]));
  CHECK(mixed[3].share == doctest::Approx(0.1).epsilon(0.01));

  CHECK_ERROR(mix({from(0, 7)}, {1, 1}), "1 datasets and 2 weights");
  CHECK_ERROR(mix({from(0, 7), from(0, 0)}, {1, 1}), "dataset 1 has no samples");
  CHECK_ERROR(mix({from(0, 7)}, {-1}), "not negative");
  CHECK_ERROR(DataLoader(mix({from(0, 7)}, {1}), {.sampler = random_sampler()}),
              "takes no sampler");
}

TEST_CASE("mixing by tokens gives long samples fewer turns") {
  const Threads one(1);
  const auto texts = [](char letter, std::int64_t length) {
    return map(Numbers{50},
               [=](std::int64_t i) { return std::string(length + i % 5 - 2, letter); });
  };
  DataLoader loader(
      mix({texts('a', 100), texts('b', 4)}, {3, 1}, {.by = MixBy::Tokens, .samples = 5000}));
  std::string all;
  for (const auto& batch : loader) {
    for (const auto& text : batch) all += text;
  }
  const auto first = loader.statistics().mixed[0];
  CHECK(first.tokens == std::ranges::count(all, 'a'));
  CHECK(first.share == doctest::Approx(0.75).epsilon(0.005));
}

}  // namespace
}  // namespace stoker::test
