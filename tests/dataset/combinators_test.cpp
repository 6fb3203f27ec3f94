#include "fixtures.h"

#include <utility>

namespace stoker::test {
namespace {

template <class D>
auto all_of(const D& dataset) {
  std::vector<ItemOf<const D>> items;
  items.reserve(dataset.size());
  for (std::int64_t i = 0; i < dataset.size(); ++i) items.push_back(dataset.get(i));
  return items;
}

Integers up_to(std::int64_t count) { return arange(count).to_vector<std::int64_t>(); }

Dataset labelled(const Integers& labels, std::vector<std::string> classes = {}) {
  return from_tensors({{"label", Tensor::from(labels)}}, std::move(classes));
}

TEST_CASE("random chains of combinators do to items and to records what they do to a list") {
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Integers list = up_to(random.below(30));
    Items items{InMemoryDataset(list)};
    Dataset records = labelled(list);
    const auto apply = [&](const auto& combinator) {
      items = combinator(items);
      records = combinator(records);
    };
    for (int step = 0; step < 4; ++step) {
      const Integers before = std::exchange(list, {});
      const auto size = std::ssize(before);
      const auto kind = random.below(5);
      if (kind == 0) {
        const auto start = random.below(40) - 20;
        const auto stop = random.below(80) - 20;
        const auto stride = 1 + random.below(3);
        const auto first = start < 0 ? std::max<std::int64_t>(size + start, 0) : start;
        for (auto i = first; i < std::min(stop < 0 ? size + stop : stop, size); i += stride) {
          list.push_back(before[i]);
        }
        apply([&](const auto& data) { return slice(data, start, stop, stride); });
      } else if (kind == 1) {
        Integers picks(random.below(size + 1));
        for (auto& pick : picks) list.push_back(before[pick = random.below(size)]);
        apply([&](const auto& data) { return select(data, picks); });
      } else if (kind == 2 || kind == 3) {
        for (int copy = 0; copy < 2; ++copy) list.insert(list.end(), before.begin(), before.end());
        apply([&](const auto& data) {
          return kind == 2 ? repeat(data, 2) : concatenate(data, slice(data, 0, 0), data);
        });
      } else {
        std::ranges::copy_if(before, std::back_inserter(list), [](auto x) { return x % 3 > 0; });
        items = filter(items, [](std::int64_t x) { return x % 3 > 0; });
        records = filter(records, {"label"},
                         [](const Record& r) { return r["label"].item<int>() % 3 > 0; });
      }
      REQUIRE(all_of(items) == list);
      REQUIRE(read_labels(records) == list);
    }
  }
}

TEST_CASE("map, zip and sliding windows") {
  const InMemoryDataset<int> numbers({1, 2, 3, 4, 5});
  const auto words = map(numbers, [](int count) { return std::string(count, 'a'); });
  CHECK(zip(numbers, words).get(2) == std::tuple(3, "aaa"));
  CHECK(all_of(sliding_windows(numbers, 3, 2)) ==
        std::vector<std::vector<int>>{{1, 2, 3}, {3, 4, 5}});

  const Dataset series = from_tensors({{"x", arange(10).reshape({5, 2})}});
  const Dataset pairs = zip(slice(sliding_windows(series, 3), 0, -1),
                            slice(labelled({0, 1, 0, 1, 0}, {"a", "b"}), 3));
  const RecordBatch batch = pairs.get_batch(Integers{1, 0});
  CHECK(batch["x"].shape() == Shape{2, 3, 2});
  CHECK(batch["x"].to_vector() == Floats{2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5});
  CHECK(batch["label"].to_vector() == Floats{0, 1});
  CHECK(map(pairs, [](Record sample) { return sample; }).classes() ==
        std::vector<std::string>{"a", "b"});

  CHECK_ERROR(zip(numbers, slice(words, 1)), "the datasets have 5, 4 samples");
  CHECK_ERROR(zip(series, series), "two of the datasets have the field 'x'");
  CHECK_ERROR(sliding_windows(numbers, 6), "there are 5 samples");
  CHECK_ERROR(slice(numbers, 0, 1, 0), "the step is 0");
  CHECK_ERROR(repeat(numbers, INT64_MAX), "repeat: times is");
  CHECK_ERROR(words.get(5), "no sample 5 among 5");
  CHECK_ERROR(filter(numbers, [](int x) { return x == 2 ? throw Error("why") : true; }),
              "sample 1: why");
}

TEST_CASE("a map that changes a record in place leaves its source as it is") {
  const Tensor stored = zeros({2});
  const auto raised =
      map(InMemoryDataset<Record>({{{"x", stored}}, {{"x", stored[1]}}}), [](Record& sample) {
        sample["x"] += 10;
        return sample;
      });
  for (const int index : {0, 1, 1}) CHECK(max(raised.get(index)["x"]).item() == 10);
  CHECK(stored.to_vector() == Floats{0, 0});
}

TEST_CASE("lists may hold any type of number, and your own records serve as a Dataset") {
  const auto own = map(InMemoryDataset<int>({0, 1, 1}),
                       [](int label) { return Record{{"label", Tensor::from({label}, {})}}; });
  CHECK(read_labels(select(own, std::vector<std::size_t>{2, 0})) == Integers{1, 0});
  CHECK(read_labels(concatenate({own, own})).size() == 6);
  CHECK(stratified_split(own, {0.5, 0.5})[1].size() == 1);
  CHECK_ERROR(filter(map(own, [](const Record& sample) { return sample["lable"]; }),
                     [](auto&) { return true; }),
              "no field 'lable'");
}

TEST_CASE("concatenating matches fields and classes by name") {
  const Dataset pets = from_tensors({{"x", arange(2)}, {"label", arange(2)}}, {"cat", "dog"});
  const Dataset farm =
      from_tensors({{"label", Tensor::from(Integers{0, 1, -1})}, {"x", full({3}, 9, DType::Int64)}},
                   {"dog", "hen"});
  const Dataset both = concatenate(pets, farm);
  CHECK(both.classes() == std::vector<std::string>{"cat", "dog", "hen"});
  CHECK(read_labels(both) == Integers{0, 1, 1, 2, -1});
  CHECK(both.get_batch(Integers{3, 1})["x"].to_vector() == Floats{9, 1});
  CHECK_ERROR(concatenate(pets, labelled({0})), "fields or image options differ");

  const Dataset uneven =
      concatenate(from_tensors({{"x", zeros({1, 2})}}), from_tensors({{"x", ones({1, 5})}}));
  CHECK(uneven.get(1)["x"].to_vector() == Floats(5, 1));
  CHECK_ERROR(uneven.get_batch(Integers{0, 1}), "sample 1: sample 0: it has x float32 [5]");
}

TEST_CASE("an error names the sample in each numbering") {
  const auto items = map(InMemoryDataset(up_to(9)), [](std::int64_t i) {
    return i == 7 ? throw Error("broken") : Record{{"x", zeros({})}};
  });
  CHECK_ERROR(slice(Dataset(items), 5).get_batch(Integers{0, 2}), "sample 2: sample 7: broken");
  CHECK_ERROR(DataLoader(slice(items, 5)).peek(), "sample 2: sample 7: broken");
  const auto others = map(InMemoryDataset(up_to(9)), [](std::int64_t i) {
    return i == 3 ? throw Error("also broken") : Record{{"y", zeros({})}};
  });
  CHECK_ERROR(zip(items, others).get_batch(up_to(9)), "sample 3: also broken");
  CHECK(filter(items, [](const Record&) { return false; }).size() == 1);
}

TEST_CASE("a random split has its shares, covers the data, and follows its seed") {
  const InMemoryDataset all(up_to(1001));
  const auto parts = random_split(all, {0.7, 0.2, 0.1}, 1);
  CHECK(std::tuple(parts[0].size(), parts[1].size(), parts[2].size()) == std::tuple(701, 200, 100));
  CHECK(std::ranges::is_permutation(all_of(concatenate(parts)), up_to(1001)));
  CHECK(all_of(random_split(all, {0.7, 0.2, 0.1}, 1)[2]) == all_of(parts[2]));
  CHECK(all_of(random_split(all, {0.7, 0.2, 0.1}, 2)[2]) != all_of(parts[2]));
  CHECK_ERROR(random_split(all, {80, 20}), "must add up to 1");
  CHECK_ERROR(random_split(all, {}), "must add up to 1");
  CHECK_ERROR(random_split(all, {1.5, -0.5}), "none can be negative");
}

TEST_CASE("a stratified split takes its share of each class, and the first part has them all") {
  Integers labels(1000, 0);
  labels.resize(1100, 1);
  labels.push_back(2);
  const auto parts = stratified_split(labelled(labels), {0.1, 0.3, 0.6}, 1);
  const auto counts = [&](int part) {
    Integers result(3);
    for (const auto label : read_labels(parts[part])) ++result[label];
    return result;
  };
  CHECK(std::vector{counts(0), counts(1), counts(2)} ==
        std::vector<Integers>{{100, 10, 1}, {300, 30, 0}, {600, 60, 0}});
  for (const int each : {2, 4, 5, 7, 15}) {
    std::vector<int> small(100 * each);
    for (int i = 0; i < std::ssize(small); ++i) small[i] = i % 100;
    const auto tenths = stratified_indices(small, {0.8, 0.1, 0.1});
    for (const int part : {1, 2}) CHECK(std::abs(std::ssize(tenths[part]) - 10 * each) <= 1);
  }
  const auto halves = stratified_indices(labels, {0.5, 0.5}, 1);
  Integers both;
  std::ranges::merge(halves[0], halves[1], std::back_inserter(both));
  CHECK(both == up_to(1101));
  CHECK(stratified_indices(labels, {0.5, 0.5}, 1) == halves);
  CHECK(stratified_indices(labels, {0.5, 0.5}, 2) != halves);
}

TEST_CASE("synthetic samples depend on their index and seed alone, and are uniform") {
  const SyntheticOptions options{1'000'000'000'000,
                                 {{"x", DType::Float32, {5000}},
                                  {"image", DType::UInt8, {3, 7, 7}},
                                  {"label", DType::Int64, {}}},
                                 3};
  const Dataset data = synthetic(options);
  const RecordBatch batch = data.get_batch(Integers{999'999'999'999, 4});
  CHECK(batch["image"][1].to_vector() == synthetic(options).get(4)["image"].to_vector());
  CHECK(batch["image"][1].to_vector() != batch["image"][0].to_vector());
  CHECK(mean(batch["x"]).item() == doctest::Approx(0.5).epsilon(0.01));
  CHECK(std::ranges::max(read_labels(slice(data, 0, 100))) == 2);
  CHECK(data.classes().size() == 3);
  CHECK_ERROR(synthetic({.classes = 0}), "classes is 0");
}

}  // namespace
}  // namespace stoker::test
