#include "fixtures.h"

#include <atomic>

namespace stoker::test {
namespace {

const LoaderOptions shuffled{.batch_size = 4, .shuffle = true, .seed = 3};

TEST_CASE("a state goes on after a break, after the last batch and after the loop") {
  DataLoader plain(Numbers{10}, shuffled);
  const std::vector epochs{next_epoch(plain), next_epoch(plain)};
  const auto after = [](const std::string& state) {
    DataLoader loader(Numbers{10}, shuffled);
    loader.load_state(state);
    return std::vector{next_epoch(loader), next_epoch(loader)};
  };
  DataLoader loader(Numbers{10}, shuffled);
  CHECK(after(loader.state()) == epochs);
  for ([[maybe_unused]] const auto& batch : loader) break;
  CHECK(after(loader.state()) ==
        std::vector{Integers(epochs[0].begin() + 4, epochs[0].end()), epochs[1]});

  loader.set_epoch(0);
  std::string in_loop;
  for ([[maybe_unused]] const auto& batch : loader) in_loop = loader.state();
  CHECK(after(in_loop) == std::vector{Integers(), epochs[1]});
  CHECK(after(loader.state())[0] == epochs[1]);
  CHECK(in_loop.size() < 500);

  loader.load_state(in_loop);
  CHECK(loader.peek().front() == epochs[1][0]);
}

TEST_CASE("set_epoch keeps a restored position in its own epoch alone") {
  DataLoader loader(Numbers{10}, {.batch_size = 4});
  loader.set_epoch(5);
  loader.receive();
  const std::string state = loader.state();
  loader.load_state(state);
  CHECK(loader.next_epoch() == 5);
  loader.set_epoch(5);
  const auto first = std::get<0>(loader.receive());
  CHECK(first.sequence == 1);
  CHECK(first.progress == Progress{5, 8, 10});
  loader.load_state(state);
  loader.set_epoch(6);
  CHECK(next_epoch(loader) == up_to(10));
}

TEST_CASE("resuming far into a huge epoch reads only what comes next") {
  std::atomic<int> reads = 0;
  const Numbers numbers{100'000'000, [&](auto) { ++reads; }};
  DataLoader giant(
      numbers,
      {.batch_size = 10, .shuffle = true, .rank = 0, .world_size = 1'000'000, .workers = 0});
  for (int step = 0; step < 9; ++step) giant.receive();
  reads = 0;
  DataLoader loader(numbers, {.batch_size = 10, .shuffle = true, .workers = 0});
  loader.load_state(giant.state());
  CHECK(*loader.begin() == giant.peek());
  CHECK(loader.progress().items_done == 90'000'010);
  CHECK(reads == 20);
}

TEST_CASE("the state after an error is the one before the bad batch") {
  DataLoader loader(Numbers{10, failing_at({5})}, {.batch_size = 4});
  CHECK_ERROR(next_epoch(loader), "sample 5");
  DataLoader mended(Numbers{10}, {.batch_size = 3});
  mended.load_state(loader.state());
  CHECK(next_epoch(mended) == Integers{4, 5, 6, 7, 8, 9});
}

TEST_CASE("a state of other data or settings is refused, by name, and changes nothing") {
  const Threads one(1);
  const Dataset data = synthetic({.size = 40});
  DataLoader saved(data, shuffled);
  saved.receive();
  const auto load = [&](const Dataset& other,
                        const std::function<void(LoaderOptions&)>& change = {}) {
    LoaderOptions options = shuffled;
    if (change) change(options);
    DataLoader(other, options).load_state(saved.state());
  };
  CHECK_ERROR(load(synthetic({.size = 41})),
              R"(other data: it has samples "40", and this loader has "41")");
  CHECK_ERROR(load(synthetic({.size = 40, .seed = 1})), "other data: it has fingerprint");
  CHECK_ERROR(load(random_split(data, {1})[0]), "fingerprint");
  CHECK_ERROR(load(keep_fields(data, {"label"})), "fields");
  CHECK_ERROR(load(data, [](auto& o) { o.seed = 4; }), R"(other settings: it has seed "3")");
  CHECK_ERROR(load(data, [](auto& o) { o.shuffle = false; }), R"(order "shuffled")");
  CHECK_ERROR(load(data, [](auto& o) { o.sampler = random_sampler(); }), "with replacement");
  CHECK_ERROR(load(data, [](auto& o) { o.mode = Mode::Eval; }), "mode");
  CHECK_ERROR(load(data, [](auto& o) { o.drop_last = true; }), "drop_last");
  CHECK_ERROR(load(data, [](auto& o) { o.transform = {Flip{}}; }), R"(this loader has "flip")");
  CHECK_NOTHROW(load(data, [](auto& o) { o.on_error = OnError::Skip; }));

  CHECK_ERROR(load(synthetic(
                  {.size = 40,
                   .fields = {{"image", DType::UInt8, {3, 8, 8}}, {"label", DType::Int64, {}}}})),
              "fingerprint");
  CHECK_ERROR(DataLoader(sliding_windows(data, 3, 10))
                  .load_state(DataLoader(sliding_windows(data, 5, 10)).state()),
              "fingerprint");
  const TemporaryFolder folder;
  const auto lines = read_lines(folder.write("a", "a"));
  CHECK_ERROR(DataLoader(read_lines(folder.write("b", "b"))).load_state(DataLoader(lines).state()),
              "fingerprint");
  CHECK_ERROR(DataLoader(slice(lines, 1)).load_state(DataLoader(lines).state()), "fingerprint");

  DataLoader values(from_tensors({{"x", arange(9)}}));
  CHECK_ERROR(
      DataLoader(from_tensors({{"x", zeros({9}, DType::Int64)}})).load_state(values.state()),
      "fingerprint");
  CHECK_ERROR(saved.load_state(values.state()), "other data");
  CHECK(std::get<0>(saved.receive()).sequence == 1);
}

TEST_CASE("a sampler that does not repeat itself cannot be resumed") {
  LoaderOptions options{.batch_size = 1,
                        .sampler = [calls = std::make_shared<std::int64_t>()](auto, Random&) {
                          return Integers{0, ++*calls};
                        }};
  DataLoader loader(Numbers{9}, options);
  loader.receive();
  CHECK_ERROR(loader.load_state(loader.state()), "the sampler gives other indices for epoch 0");
}

TEST_CASE("a state of version 1 loads, and a damaged or newer one is refused") {
  const std::string stored =
      R"({"format":"stoker loader state","version":1,"epoch":1,"step":1,"position":4,"groups":0,)"
      R"("order_hash":0,"lengths_hash":0,"unmeasured":[],)"
      R"("data":{"samples":"10","first_index":"0","fields":"","fingerprint":""},)"
      R"("settings":{"seed":"0","order":"shuffled","mode":"train","drop_last":"false",)"
      R"("transform":"","views":"1","sequences":"","batch_size":"any"}})";
  DataLoader loader(Numbers{10}, {.shuffle = true});
  loader.load_state("\xef\xbb\xbf" + stored + "\r\n");
  CHECK(loader.state() == stored);
  CHECK(next_epoch(loader) == Integers{0, 9, 3, 8, 7, 6});

  const auto load_with = [&](const std::string& from, const std::string& to) {
    loader.load_state(std::string(stored).replace(stored.find(from), from.size(), to));
  };
  CHECK_ERROR(load_with(R"(version":1)", R"(version":2)"), "has version 2");
  CHECK_ERROR(load_with(":4,", ":11,"), "position 11");
  CHECK_ERROR(load_with(R"("step":1,"position":4)", R"("step":0,"position":11)"), "damaged");
  CHECK_ERROR(load_with(":4,", ":-4,"), "its position is -4");
  CHECK_ERROR(load_with(":4,", ":4.5,"), "its position is 4.5");
  CHECK_ERROR(loader.load_state(std::string(100'000, '[')), "nested too deeply");
  for (std::size_t length = 0; length < stored.size(); length += 7) {
    CHECK_ERROR(loader.load_state(stored.substr(0, length)), "damaged");
  }
}

TEST_CASE("a slice of a loader is a loader of its own, whose samples keep their indices") {
  DataLoader whole(Numbers{20}, shuffled);
  auto part = whole.slice(5, -5).slice(1);
  CHECK(sorted(next_epoch(part)) == Integers{6, 7, 8, 9, 10, 11, 12, 13, 14});
  CHECK(whole.next_epoch() == 0);
  CHECK_ERROR(whole.slice(0, 9).load_state(part.state()), "first_index");
  CHECK_ERROR(whole.slice(7, 7), "is empty");
  CHECK_ERROR(DataLoader(counting(3)).slice(1), "cannot be sliced");
}

}  // namespace
}  // namespace stoker::test
