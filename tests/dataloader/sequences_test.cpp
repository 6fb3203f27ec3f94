#include "fixtures.h"
#include "support/spy_backend.h"

#include <atomic>
#include <numeric>
#include <set>

namespace stoker::test {
namespace {

/// Sample i has `lengths[i]` tokens, each i + 1.
Made texts(const Integers& lengths) {
  return {std::ssize(lengths), [=](std::int64_t i) {
            return Record{{"tokens", Tensor::from(Integers(lengths[i], i + 1))},
                          {"label", label(i)}};
          }};
}

Integers random_lengths(std::int64_t count, std::int64_t longest) {
  Random random(1);
  Integers lengths(count);
  for (auto& length : lengths) length = 1 + random.below(1 + random.below(longest));
  return lengths;
}

RecordBatch first_batch(const Made& data, const Sequences& sequences, std::int64_t batch_size = 3) {
  return *DataLoader(data, {.batch_size = batch_size, .sequences = sequences}).begin();
}

TEST_CASE("sequences are padded, with their lengths and masks") {
  const Threads one(1);
  const RecordBatch batch = first_batch(texts({2, 0, 3}), {});
  CHECK(integers(batch["tokens"]) == Integers{1, 1, 0, 0, 0, 0, 3, 3, 3});
  CHECK(integers(batch["tokens_lengths"]) == Integers{2, 0, 3});
  CHECK(integers(batch["tokens_mask"]) == Integers{1, 1, 0, 0, 0, 0, 1, 1, 1});
  CHECK(batch["tokens_mask"].dtype() == DType::Bool);
  CHECK(integers(batch["label"]) == Integers{0, 1, 2});
  CHECK(integers(first_batch(texts({1, 9}), {.fields = {{"tokens", -100}},
                                             .max_length = 3,
                                             .multiple = 2,
                                             .pad_left = true})["tokens"]) ==
        Integers{-100, -100, -100, 1, -100, 2, 2, 2});
}

DEVICE_TEST("each field has a length of its own, and may have more axes, on any device") {
  const Threads one(1);
  const Made pairs{2, [](std::int64_t i) {
                     return Record{{"audio", ones({3 - 2 * i, 2})},
                                   {"text", ones({1 + i}, DType::UInt8)},
                                   {"speaker", ones({4})}};
                   }};
  for (const Device there : {device(), SpyBackend::on(Device())}) {
    DataLoader loader(
        pairs, {.sequences = Sequences{.fields = {{"audio", -0.5}, "text"}}, .device = there});
    const RecordBatch& batch = loader.peek();
    CHECK(batch["audio"][1].to_vector() == Floats{1, 1, -0.5, -0.5, -0.5, -0.5});
    CHECK(integers(batch["text_lengths"]) == Integers{1, 2});
    CHECK(batch["speaker"].shape() == Shape{2, 4});
    const auto fields = loader.fields();
    auto field = fields.begin();
    for (const auto& [name, tensor] : batch) {
      CHECK(tensor.device() == there);
      CHECK(std::pair(name, tensor.dtype()) == std::pair(field->name, field->dtype));
      ++field;
    }
  }
  CHECK_ERROR(first_batch(pairs, {}),
              "name the fields that are sequences, among: audio, text, speaker");
  CHECK_ERROR(first_batch(pairs, {.fields = {"words"}}), "no sequence 'words'");
  CHECK_ERROR(first_batch(pairs, {.fields = {"audio", {"text", -1}}}),
              "cannot hold the padding -1");
  CHECK_ERROR(first_batch(pairs, {.fields = {"audio"}}), "it has text uint8 [2]");
  CHECK_ERROR(first_batch(pairs, {.fields = {"audio", "text"}, .pack_length = 9}),
              "packed fields must have the same");
}

/// Checks that an epoch has each sample once and whole, and gives the share that is not padding.
double fill_of(const Integers& lengths, const Sequences& sequences,
               const std::function<void(const RecordBatch&)>& check) {
  DataLoader loader(texts(lengths), {.batch_size = 8, .shuffle = true, .sequences = sequences});
  const auto batches = loader.size();
  Integers counts(lengths.size() + 1);
  double cells = 0;
  for (const auto& batch : loader) {
    for (const auto token : integers(batch["tokens"])) ++counts[token];
    cells += static_cast<double>(batch["tokens"].count());
    REQUIRE(integers(batch["label"]) == batch.indices);
    check(batch);
  }
  CHECK(Integers(counts.begin() + 1, counts.end()) == lengths);
  CHECK(loader.statistics().batches == batches);
  CHECK(loader.progress().share() == 1);
  return 1 - static_cast<double>(counts[0]) / cells;
}

TEST_CASE("sorting, buckets and a token budget keep their bounds and save padding") {
  const Threads one(1);
  const Integers lengths = random_lengths(1000, 100);
  CHECK(fill_of(lengths, {}, [](auto&) {}) < 0.5);
  Integers widths;
  CHECK(fill_of(lengths, {.sort_by_length = true, .window = 500}, [&](const RecordBatch& batch) {
          REQUIRE(batch.size() == 8);
          widths.push_back(batch["tokens"].size(1));
        }) > 0.95);
  CHECK(!std::is_sorted(widths.begin(), widths.begin() + 20, std::greater()));
  fill_of(lengths, {.multiple = 50, .buckets = {10, 30}}, [&](const RecordBatch& batch) {
    const auto width = batch["tokens"].size(1);
    REQUIRE(std::set<std::int64_t>{10, 30, 50, 100}.contains(width));
    REQUIRE(std::ranges::min(integers(batch["tokens_lengths"])) > (width > 30   ? 30
                                                                   : width > 10 ? 10
                                                                                : 0));
  });
  std::int64_t batches = 0;
  fill_of(lengths, {.multiple = 4, .token_budget = 400}, [&](const RecordBatch& batch) {
    REQUIRE(batch["tokens"].count() <= 400);
    ++batches;
  });
  CHECK(batches * 400 < std::reduce(lengths.begin(), lengths.end()) * 5 / 4);
}

TEST_CASE("packed rows have whole samples, with segment ids and positions") {
  const Threads one(1);
  const RecordBatch batch = first_batch(texts({2, 4, 3, 1}), {.pack_length = 5});
  CHECK(integers(batch["tokens"]) == Integers{2, 2, 2, 2, 4, 3, 3, 3, 1, 1, 0, 0, 0, 0, 0});
  CHECK(integers(batch["segment_ids"]) == Integers{1, 1, 1, 1, 2, 1, 1, 1, 2, 2, 0, 0, 0, 0, 0});
  CHECK(integers(batch["positions"]) == Integers{0, 1, 2, 3, 0, 0, 1, 2, 0, 1, 0, 0, 0, 0, 0});
  CHECK(integers(batch["tokens_lengths"]) == Integers{4, 1, 3, 2});
  CHECK(batch.indices == Integers{1, 3, 2, 0});
  CHECK(fill_of(random_lengths(2000, 100), {.pack_length = 128}, [](const RecordBatch& packed) {
          REQUIRE(packed["tokens"].shape() == Shape{8, 128});
        }) > 0.97);
}

TEST_CASE("a sample that is too long is named, unless it is to be cut") {
  const Threads one(1);
  CHECK_ERROR(first_batch(texts({2, 9}), {.pack_length = 5}), "sample 1: its length is 9");
  CHECK_ERROR(first_batch(texts({9}), {.token_budget = 5}), "raise token_budget");
  CHECK(integers(first_batch(texts({9}), {.max_length = 5, .pack_length = 5}, 1)["tokens"]) ==
        Integers(5, 1));
  CHECK_ERROR(first_batch(texts({9}), {.buckets = {8, 4}}), "the buckets must ascend");
  CHECK_ERROR(first_batch(texts({9}), {.token_budget = 9, .pack_length = 9}), "goes with none of");
  DataLoader growing(texts({2}),
                     {.sequences = Sequences{.token_budget = 9},
                      .transform = {[](Record& r, Random&) { r["tokens"] = arange(3); }}});
  CHECK_ERROR(growing.peek(), "the batch was planned for 2");
}

TEST_CASE("a replacement keeps to the token budget") {
  const Threads one(1);
  Made data = texts(random_lengths(300, 40));
  data.make = [make = data.make](std::int64_t i) {
    return i % 10 == 3 ? throw Error("broken") : make(i);
  };
  DataLoader loader(data, {.shuffle = true,
                           .sequences = Sequences{.token_budget = 80},
                           .on_error = OnError::Skip,
                           .max_bad_share = 0.1,
                           .on_skip = [](auto&) {}});
  for (const auto& batch : loader) REQUIRE(batch["tokens"].count() <= 80);
  CHECK(loader.statistics().skipped == 30);
  CHECK(loader.statistics().samples > 290);
}

TEST_CASE("a run that stopped at a bad sample goes on, once that is mended, with what is left") {
  const Threads one(1);
  Integers lengths = random_lengths(200, 10);
  lengths[70] = 32;
  const Made mended = texts(lengths);
  const Made broken{200, [&](std::int64_t i) { return failing_at({70})(i), mended.get(i); }};
  for (const Sequences& sequences : {Sequences{.token_budget = 32}, {.pack_length = 32}}) {
    const LoaderOptions options{
        .batch_size = 1, .shuffle = true, .seed = 2, .sequences = sequences};
    Integers indices;
    DataLoader first(broken, options);
    CHECK_ERROR(std::ranges::for_each(first, [&](auto& batch) { append(indices, batch.indices); }),
                "sample 70");
    REQUIRE(!indices.empty());
    // It is restored at every step, since the window must come out the same each time.
    for (std::string state = first.state(); std::ssize(indices) < 200;) {
      DataLoader next(mended, options);
      next.load_state(state);
      const RecordBatch batch = *next.begin();
      REQUIRE(batch["tokens"].count() <= 32);
      append(indices, batch.indices);
      state = next.state();
    }
    CHECK(sorted(indices) == up_to(200));

    DataLoader other(texts(Integers(200, 3)), options);
    other.load_state(first.state());
    CHECK_ERROR(other.begin(), "one has another length than it had");
  }
}

TEST_CASE("set_epoch makes a loader take the lengths anew") {
  const Threads one(1);
  std::atomic<std::int64_t> length = 2;
  DataLoader loader(map(Numbers{4}, [&](auto) { return Integers(length); }),
                    {.sequences = Sequences{.token_budget = 8}});
  CHECK(batches_of(loader).size() == 1);
  length = 4;
  loader.set_epoch(1);
  CHECK(batches_of(loader).size() == 2);
}

TEST_CASE("your own items are grouped by their size or their stated length, measured once") {
  const Threads one(1);
  struct Words {
    std::atomic<int>* reads;
    static std::int64_t size() { return 6; }
    std::string get(std::int64_t i) const { return ++*reads, std::string(i % 3 + 1, 'a'); }
  };
  struct Stated : Words {
    static std::int64_t length(std::int64_t i) { return i % 3 + 1; }
  };
  const LoaderOptions options{.sequences = Sequences{.token_budget = 4}, .workers = 0};
  const std::vector<std::vector<std::string>> expected{{"aaa"}, {"aaa"}, {"aa", "aa"}, {"a", "a"}};
  std::atomic<int> reads = 0;
  DataLoader measured(Words{&reads}, options);
  for (int epoch = 0; epoch < 2; ++epoch) CHECK(batches_of(measured) == expected);
  CHECK(reads.exchange(0) == 18);
  DataLoader stated(repeat(Stated{{&reads}}, 1), options);
  CHECK(batches_of(stated) == expected);
  CHECK(reads == 6);
  DataLoader unshared(per_worker([&] { return Words{&reads}; }), {.sequences = options.sequences});
  CHECK(batches_of(unshared) == expected);
  CHECK_ERROR(DataLoader(Numbers{3}, options).peek(), "give the dataset a method length");
  CHECK_ERROR(DataLoader(Words{&reads}, {.sequences = Sequences{.pack_length = 9}}),
              "with your own types");
}

}  // namespace
}  // namespace stoker::test
