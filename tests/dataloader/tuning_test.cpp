#include <stoker/dataloader/internal/tuner.h>

#include "fixtures.h"

#include <atomic>

namespace stoker::test {
namespace {

/// A tuner beside a model of a machine with two cores, on a clock of its own.
struct Simulation {
  double cpu = 0;         // Seconds a sample.
  double latency = 0;     // The same, of waiting.
  double channels = 1e9;  // The waits that can be under way at once.
  double appetite = 1e9;  // The samples a second that the consumer takes.
  std::int64_t bytes = 0;
  detail::Tuner tuner{{.cores = 2, .most_workers = 1024, .memory_bytes = 1 << 30}};
  Clock::time_point now = {};
  Clock::duration waited = {};

  static Clock::duration time(double seconds) {
    return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
  }

  /// The workers after some periods, but for a trial that may be under way.
  int settle() {
    int before = 0;
    for (int period = 0; period < 15; ++period) {
      before = tuner.workers();
      tuner.review(now, waited, 0);
      const double workers = tuner.workers();
      const double capacity = std::min({workers / (cpu + latency), 2 / cpu, channels / latency});
      const double rate = std::min(capacity, appetite);
      const double busy = rate < capacity ? rate * (cpu + latency) : workers;
      tuner.count(0, std::lround(rate),
                  {.total = time(busy),
                   .running = time(rate * cpu),
                   .asleep = time(latency > 0 ? busy - rate * cpu : 0),
                   .bytes_read = std::lround(rate) * bytes});
      now += 1s;
      waited += time(1 - rate / appetite);
    }
    return std::min(before, tuner.workers());
  }
};

TEST_CASE("workers are added while they wait and it helps, and go when they are not needed") {
  CHECK(Simulation{.cpu = 1e-3}.settle() == 2);
  CHECK(Simulation{.cpu = 1e-6, .latency = 5e-3}.settle() == 1024);
  CHECK(Simulation{.cpu = 1e-6, .latency = 5e-3, .bytes = 1 << 20}.settle() < 64);
  const int balanced = Simulation{.cpu = 1e-3, .latency = 9e-3}.settle();
  CHECK((balanced >= 19 && balanced <= 25));
  const int fed = Simulation{.cpu = 1e-6, .latency = 5e-3, .appetite = 8000}.settle();
  CHECK((fed >= 40 && fed <= 100));
  const int saturated = Simulation{.cpu = 1e-6, .latency = 5e-3, .channels = 30}.settle();
  CHECK((saturated >= 30 && saturated <= 50));
  CHECK(Simulation{.cpu = 1e-6, .latency = 5e-3, .channels = 1}.settle() == 2);

  Simulation cached{.cpu = 1e-4, .latency = 1e-2};
  CHECK(cached.settle() > 150);
  cached.latency = 0;
  CHECK(cached.settle() <= 4);
}

TEST_CASE("workers that idle while the consumer waits read further ahead, if there is room") {
  for (const bool has_room : {true, false}) {
    detail::Tuner tuner({2, 1024, 1 << 30, [=] { return has_room; }});
    for (int second = 0; second < 9; ++second) {
      tuner.review(Clock::time_point(second * 1s), second * 900ms, 0);
      tuner.count(0, 100, {.total = 100ms, .asleep = 100ms});
    }
    CHECK(std::pair(tuner.workers(), tuner.depth()) == std::pair(2, has_room ? 96 : 3));
  }
}

TEST_CASE("by default, samples that wait get more workers than cores, and the same batches") {
  const Threads one(1);
  DataLoader plain(Numbers{100'000}, {.batch_size = 8, .shuffle = true, .workers = 0});
  DataLoader waiting(Numbers{100'000, [](auto) { std::this_thread::sleep_for(2ms); }},
                     {.batch_size = 8, .shuffle = true});
  CHECK(waiting.workers() == 1);
  for (int step = 0; step < 1000 && waiting.workers() < 16; ++step) {
    REQUIRE(std::get<0>(waiting.receive()).batch == std::get<0>(plain.receive()).batch);
  }
  CHECK(waiting.workers() >= 16);
}

TEST_CASE("a time-out names the sample that is stuck, and its worker does not hold up the end") {
  const Threads one(1);
  const auto released = std::make_shared<std::atomic<bool>>();
  for (const auto& sequences : {std::optional<Sequences>(), {{.token_budget = 4}}}) {
    const Made stuck{50, [released](std::int64_t i) {
                       while (i == 37 && !*released) std::this_thread::sleep_for(1ms);
                       return Record{{"x", zeros({1})}};
                     }};
    DataLoader loader(stuck,
                      {.batch_size = 10, .sequences = sequences, .workers = 2, .timeout = 1s});
    CHECK_THROWS_WITH_AS(batches_of(loader),
                         doctest::Contains("within 1 s; sample 37: under way for"), TimeoutError);
    CHECK(loader.statistics().batches == (sequences ? 0 : 3));
  }
  *released = true;
  while (released.use_count() > 1) std::this_thread::sleep_for(1ms);
  CHECK_ERROR(DataLoader(Numbers{3}, {.workers = 0, .timeout = 1s}), "needs a worker");
  CHECK_ERROR(DataLoader(Numbers{3}, {.timeout = -1s}), "the time-out is -1 s");
}

}  // namespace
}  // namespace stoker::test
