#include "fixtures.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace stoker::test {
namespace {

TEST_CASE("a worker's exception comes after the batches before it, and names its sample") {
  for (const int workers : {0, 1, 4}) {
    std::atomic<bool> broken = true;
    const Numbers numbers{100, [&](std::int64_t i) {
                            if (broken && i % 37 == 0 && i > 0) {
                              throw std::out_of_range("no such row");
                            }
                          }};
    DataLoader loader(numbers, {.batch_size = 10, .workers = workers});
    int batches = 0;
    try {
      for ([[maybe_unused]] const auto& batch : loader) ++batches;
      FAIL("no exception");
    } catch (const SampleError& error) {
      CHECK(std::string(error.what()) == "sample 37: no such row");
      CHECK(error.index() == 37);
      CHECK_THROWS_AS(std::rethrow_if_nested(error), std::out_of_range);
    }
    CHECK(batches == 3);

    for (int i = 0; i < 3; ++i) loader.receive();
    CHECK(std::get<Done>(loader.receive()).error != nullptr);
    broken = false;
    CHECK(next_epoch(loader) == up_to(100));
  }
}

TEST_CASE("exceptions of a batcher and of a factory arrive too") {
  DataLoader batching(Numbers{9},
                      [](const Integers&) -> int { throw std::logic_error("batcher"); });
  CHECK_THROWS_AS(batching.begin(), std::logic_error);
  CHECK_THROWS_AS(batching.peek(), std::logic_error);

  const auto owner = std::this_thread::get_id();
  DataLoader opening(per_worker([owner] {
    if (std::this_thread::get_id() != owner) throw Error("too many open files");
    return Numbers{9};
  }));
  CHECK_ERROR(opening.begin(), "too many open files");
}

TEST_CASE("leaving a thousand passes early leaks no thread and no batch") {
  auto alive = std::make_shared<int>();
  DataLoader loader(Numbers{100'000}, [&](const Integers&) { return alive; },
                    {.batch_size = 4, .workers = 3});
  loader.peek();
  const auto threads = thread_count();
  for (int pass = 0; pass < 1000; ++pass) {
    for ([[maybe_unused]] const auto& batch : loader) break;
    REQUIRE(alive.use_count() < 5000);
  }
  CHECK(thread_count() <= threads);
}

TEST_CASE("a loader can be destroyed at any point") {
  auto alive = std::make_shared<int>();
  for (int trial = 0; trial < 200; ++trial) {
    DataLoader loader(Numbers{40}, [&](const Integers&) { return alive; },
                      {.batch_size = 4, .workers = trial % 5});
    for (int i = 0; i < trial % 13; ++i) loader.receive();
    if (trial % 50 == 1) std::this_thread::sleep_for(5ms);  // So that the queue is full.
  }
  CHECK(alive.use_count() == 1);
}

TEST_CASE("leaving interrupts a sample that waits for ever") {
  struct Stuck {
    static std::int64_t size() { return 100; }
    static std::int64_t get(std::int64_t index, const std::stop_token& stop) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any().wait(lock, stop, [=] { return index == 0; });
      return index;
    }
  };
  DataLoader loader(Stuck{}, {.batch_size = 1, .workers = 2});
  for (int pass = 0; pass < 3; ++pass) CHECK(*loader.begin() == Integers{0});
  CHECK(loader.peek() == Integers{0});
}

TEST_CASE("workers read no further than the next epoch, and set_epoch drops what they read") {
  struct Changing {
    std::atomic<std::int64_t> value = 0;
    mutable std::atomic<int> reads = 0;

    static std::int64_t size() { return 4; }
    std::int64_t get(std::int64_t /*index*/) const {
      ++reads;
      return value;
    }
  };
  const auto changing = std::make_shared<Changing>();
  DataLoader loader(Shared{changing}, {.batch_size = 2, .workers = 4});
  next_epoch(loader);
  std::this_thread::sleep_for(10ms);
  CHECK(changing->reads <= 8);
  for (std::int64_t epoch = 1; epoch < 50; ++epoch) {
    loader.set_epoch(changing->value = epoch);
    REQUIRE(next_epoch(loader) == Integers(4, epoch));
  }
}

TEST_CASE("a batcher takes its items as it likes, and a first batch outlives its pass") {
  const auto first = [](auto batcher) {
    DataLoader loader(Numbers{4}, batcher);
    const auto& batch = *loader.begin();
    return batch;
  };
  CHECK(first([](Integers& items) { return items.back(); }) == 3);
  CHECK(first([](std::span<std::int64_t> items) { return items.size(); }) == 4);
  CHECK(first([](const Integers& items) { return items; }) == up_to(4));
}

TEST_CASE("a pass outlives its loader, and a nested pass is refused") {
  auto pass = DataLoader(Numbers{4}, {.batch_size = 2}).begin();
  CHECK(*++pass == Integers{2, 3});

  DataLoader loader(Numbers{4}, {.batch_size = 1});
  auto outer = loader.begin();
  CHECK(next_epoch(loader) == up_to(4));
  CHECK_ERROR(++outer, "ended by a later one");
}

TEST_CASE("workers are the same threads in every epoch, each with its own copy of a dataset") {
  struct Reader {
    std::thread::id opener = std::this_thread::get_id();
    std::unique_ptr<int> reads = std::make_unique<int>();  // Unshared, so it needs no lock.

    static std::int64_t size() { return 64; }
    bool get(std::int64_t /*index*/) {
      return ++*reads > 0 && opener == std::this_thread::get_id();
    }  // NOLINT(readability-make-member-function-const)
  };
  std::atomic<int> opened = 0;
  DataLoader loader(per_worker([&] {
                      ++opened;
                      return Reader{};
                    }),
                    {.batch_size = 2, .workers = 3});
  for (int epoch = 0; epoch < 20; ++epoch) {
    for (const auto& batch : loader) REQUIRE(batch == std::vector{true, true});
  }
  CHECK(opened <= 1 + 3);
}

TEST_CASE("items and batches need be neither copyable nor default-constructible") {
  struct Words {
    static std::size_t size() { return 3; }
    static auto get(std::size_t i) { return std::make_unique<std::string>(i + 1, 'a'); }
  };
  struct Sentence {
    explicit Sentence(std::unique_ptr<std::string> first) : text(std::move(first)) {}
    std::unique_ptr<std::string> text;
  };
  DataLoader loader(Words{}, [](auto words) { return Sentence(std::move(words.back())); },
                    {.batch_size = 2});
  CHECK(*std::get<0>(loader.receive()).batch.text == "aa");
  CHECK(*std::get<0>(loader.receive()).batch.text == "aaa");

  DataLoader held(InMemoryDataset<std::string>({"x", "y"}));
  CHECK(held.peek() == std::vector<std::string>{"x", "y"});
}

#ifndef __SANITIZE_THREAD__  // Which lets no forked child start a thread.
/// The exit status of a child that runs `action`, or -1 if it hangs or crashes.
int status_of_child(const std::function<bool()>& action) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(action() ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

#ifndef __SANITIZE_ADDRESS__  // Whose own allocator may be locked at a fork.
TEST_CASE("after a fork, a running loader raises at once and a new one goes on from its state") {
  const Dataset noise = synthetic({.size = 1'000'000, .fields = {{"x", DType::UInt8, {64}}}});
  const LoaderOptions options{.batch_size = 1, .shuffle = true, .workers = 4};
  auto loader = std::make_unique<DataLoader<>>(noise, options);
  CHECK(status_of_child([&] { return loader->peek().size() == 1; }) == 0);
  for (int trial = 0; trial < 30; ++trial) {
    const Integers expected = (loader->receive(), loader->peek().indices);
    REQUIRE(status_of_child([&] {
              DataLoader fresh(noise, options);
              fresh.load_state(loader->state());
              const bool raises = error_of([&] { loader->receive(); }).contains("fork");
              loader.reset();
              return raises && fresh.peek().indices == expected;
            }) == 0);
    for (int i = 0; i < 2000; ++i) loader->receive();  // So that the workers are busy.
  }
}

TEST_CASE("a program exits promptly with a half-read loader") {
  for (int trial = 0; trial < 10; ++trial) {
    REQUIRE(status_of_child([]() -> bool {
              DataLoader loader(synthetic({.size = 1'000'000}),
                                {.workers = 3, .transform = {Flip{}, Normalize{}}});
              loader.receive();
              std::exit(0);  // NOLINT(concurrency-mt-unsafe)
            }) == 0);
  }
}

TEST_CASE("memory levels off over a thousand tiny epochs with a slow consumer") {
  const auto levels_off = [] {
    DataLoader loader(synthetic({.size = 6}), {.batch_size = 4, .shuffle = true});
    std::int64_t early = 0;
    for (int epoch = 0; epoch < 1000; ++epoch) {
      for ([[maybe_unused]] const auto& batch : loader) std::this_thread::sleep_for(20us);
      if (epoch == 100) early = peak_memory_bytes();
    }
    return peak_memory_bytes() - early < 1 << 20;
  };
  CHECK(status_of_child(levels_off) == 0);  // A child's peak starts afresh.
}

TEST_CASE("workers share a million paths, and copy none for good") {
  const auto levels_off = [] {
    const std::vector<std::string> paths(1'000'000, std::string(60, 'p'));
    DataLoader loader(InMemoryDataset<std::string>(paths),
                      {.batch_size = 64, .shuffle = true, .workers = 4});
    const auto before = peak_memory_bytes();
    for (int epoch = 0; epoch < 3; ++epoch) {
      for ([[maybe_unused]] const auto& batch : loader) continue;
    }
    return peak_memory_bytes() - before < 30 << 20;  // The paths take 100 MB.
  };
  CHECK(status_of_child(levels_off) == 0);
}
#endif

TEST_CASE("a loader that was launched distributed without ranks says so once") {
  const TemporaryFolder folder;
  const auto log = folder.path() / "errors";
  CHECK(status_of_child([&] {
          setenv("WORLD_SIZE", "4", 1);
          if (std::freopen(log.c_str(), "w", stderr) == nullptr) return false;
          const auto size_after = [&](const LoaderOptions& options) {
            const DataLoader loader(Numbers{8}, options);
            std::fflush(stderr);
            return file_size(log);
          };
          return size_after({.rank = 0, .world_size = 1}) == 0 && size_after({}) > 0 &&
                 file_size(log) == size_after({});
        }) == 0);
}
#endif

TEST_CASE("a loader that could make no batch says why") {
  CHECK_ERROR(DataLoader(Numbers{0}), "the dataset has no samples");
  CHECK_ERROR(DataLoader(Numbers{3}, {.batch_size = 4, .drop_last = true}),
              "drop_last leaves no batch");
  CHECK_ERROR(DataLoader(Numbers{3}, {.batch_size = 0}), "the batch size is 0");
  CHECK_ERROR(DataLoader(Numbers{3}, {.workers = -1}), "the number of workers is -1");
  CHECK_ERROR(DataLoader(Numbers{3}, {.transform = {Normalize{}}}), "do that work in the batcher");
}

TEST_CASE("an interrupt check ends a wait, and an interruption is never skipped") {
  struct Stuck {
    static std::int64_t size() { return 4; }
    static std::int64_t get(std::int64_t index, const std::stop_token& stop) {
      wait_for(stop);
      return index;
    }
  };
  DataLoader stuck(Stuck{}, {.workers = 1});
  set_interrupt_check([] { throw Interruption("enough"); });
  CHECK_ERROR(stuck.begin(), "enough");
  set_interrupt_check(nullptr);
  DataLoader leaving(Numbers{100,
                             [](auto index) {
                               if (index == 7) throw Interruption("goodbye");
                             }},
                     {.on_error = OnError::Skip});
  CHECK(error_of([&] { leaving.begin(); }) == "goodbye");
}

TEST_CASE("a dataset's hold is taken once for each run of samples") {
  struct Locked {
    std::shared_ptr<int> holds = std::make_shared<int>();

    static std::int64_t size() { return 12; }
    std::shared_ptr<int> hold() const { return ++*holds, holds; }
    std::int64_t get(std::int64_t /*index*/) const { return holds.use_count() > 2 ? *holds : 0; }
  };
  const Locked dataset;
  DataLoader loader(dataset, {.batch_size = 4, .workers = 0});
  CHECK(next_epoch(loader) == Integers{1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3});
}

}  // namespace
}  // namespace stoker::test
