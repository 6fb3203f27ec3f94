#include "laggy_backend.h"
#include "support/spy_backend.h"

namespace stoker::test {
namespace {

using Batches = std::vector<Integers>;

/// Batches of one sample, whose `label` is its index.
DataLoader<> singles(std::int64_t count, const std::function<void(std::int64_t)>& on_get = {}) {
  return DataLoader(
      map(Numbers{count, on_get}, [](std::int64_t i) { return Record{{"label", label(i)}}; }),
      {.batch_size = 1});
}

std::int64_t value_of(const std::optional<RecordBatch>& batch) {
  return batch ? (*batch)["label"].item<std::int64_t>() : -1;
}

Batches rounds_of(MultiDeviceIterator<>& iterator) {
  Batches rounds;
  while (const auto round = iterator.next_all()) {
    std::ranges::transform(*round, std::back_inserter(rounds.emplace_back()), value_of);
  }
  return rounds;
}

DEVICE_TEST("batch i goes to device i mod D, whole, however the transfers are delayed") {
  const Threads one(1);
  const Dataset data = synthetic({.size = 150});
  const LoaderOptions options{
      .batch_size = 4, .shuffle = true, .transform = {RandomCrop{28}, Normalize{}, ChannelsLast{}}};
  DataLoader plain(data, options);
  const Device other = !device().is_cpu() && gpu_models().size() > 1
                           ? Device(device() == Device("cuda:0") ? "cuda:1" : "cuda:0")
                           : device();
  for (const auto& devices : {laggy_devices(3), {device(), LaggyBackend::numbered(0), other}}) {
    MultiDeviceIterator iterator(plain, devices, {.tail = Tail::Keep});
    for (int epoch = 0; epoch < 2; ++epoch, iterator.restart()) {
      const auto expected = batches_of(plain);
      std::vector<std::future<bool>> consumers;
      consumers.reserve(3);
      for (int shard = 0; shard < 3; ++shard) {
        consumers.push_back(std::async(std::launch::async, [&, shard, handle = iterator.handle()] {
          std::size_t i = shard;
          bool is_right = true;
          for (; const auto batch = handle.next(shard); i += 3) {
            is_right &= (*batch)["image"].device() == devices[shard] &&
                        batch->indices == expected.at(i).indices &&
                        (*batch)["image"].strides() == expected[i]["image"].strides() &&
                        (*batch)["image"].to_vector() == expected[i]["image"].to_vector();
          }
          return is_right && i >= expected.size() && !handle.next(shard);
        }));
      }
      for (auto& consumer : consumers) CHECK(consumer.get());
    }
  }
}

TEST_CASE("an uneven tail is kept, repeated or dropped") {
  const Threads one(1);
  const auto rounds = [](const DataLoader<>& loader, std::optional<Tail> tail) {
    MultiDeviceIterator iterator(loader, laggy_devices(3), {.tail = tail});
    return rounds_of(iterator);
  };
  CHECK(rounds(singles(5), {}) == Batches{{0, 1, 2}, {3, 4}});
  CHECK(rounds(singles(5), Tail::Repeat) == Batches{{0, 1, 2}, {3, 4, 3}});
  CHECK(rounds(singles(5), Tail::Drop) == Batches{{0, 1, 2}});
  CHECK_ERROR(rounds(singles(2), Tail::Drop), "dropping the tail leaves nothing");
  CHECK(rounds(DataLoader(from_tensors({{"label", arange(1)}}), {.shuffle = true}), {}) ==
        Batches{{0, 0, 0}});
}

TEST_CASE("buffers are bounded, and a device that takes nothing is named and loses nothing") {
  const Threads one(1);
  auto& idle = LaggyBackend::numbered(1).as<LaggyBackend>();
  const std::int64_t before = idle.uploads;
  std::atomic<int> reads = 0;
  MultiDeviceIterator iterator(singles(100'000, [&](auto) { ++reads; }), laggy_devices(2),
                               {.host_buffer = 2, .device_prefetch = 3, .timeout = 1s});
  for (int i = 0; i < 5; ++i) CHECK(value_of(iterator.next(0)) == 2 * i);
  CHECK_THROWS_WITH_AS(
      iterator.next(0),
      doctest::Contains("device 1 (laggy:1) has stalled for 1 s: its buffers are full"),
      TimeoutError);
  CHECK(idle.uploads - before == 3);
  CHECK(reads < 1000);
  for (int i = 0; i < 6; ++i) CHECK(value_of(iterator.next(1)) == 2 * i + 1);
  CHECK(value_of(iterator.next(0)) == 10);
}

TEST_CASE("all devices get a batch or none does") {
  const Threads one(1);
  auto& second = LaggyBackend::numbered(1).as<LaggyBackend>();
  second.is_stuck = true;
  MultiDeviceIterator iterator(singles(9, failing_at({5})), laggy_devices(2), {.timeout = 1s});
  CHECK_ERROR(iterator.next_all(), "device 1 (laggy:1) has stalled for 1 s: a transfer");
  second.is_stuck = false;
  CHECK(value_of(iterator.next_all().value_or(std::vector<RecordBatch>()).at(0)) == 0);
  iterator.next_all();
  CHECK_ERROR(iterator.next_all(), "sample 5: broken");
  CHECK(value_of(iterator.next(0)) == 4);
  for (int shard = 0; shard < 2; ++shard) CHECK_ERROR(iterator.next(shard), "sample 5: broken");

  iterator.restart();
  second.is_broken = true;
  CHECK_ERROR(iterator.next_all(), "laggy:1 is out of memory");
  CHECK(value_of(iterator.next(0)) == 0);
  second.is_broken = false;
  CHECK_ERROR(iterator.next(2), "no device 2 among 2");
  CHECK_ERROR(MultiDeviceIterator(singles(1), {}), "0 devices");
  CHECK_ERROR(MultiDeviceIterator(singles(1), {Device()}, {.host_buffer = 0}), "must be positive");
}

TEST_CASE("a round whose last step fails on a device can be taken again") {
  const Threads one(1);
  const Device spy = SpyBackend::on(Device());
  const DataLoader loader(synthetic({.size = 2}), {.batch_size = 1, .transform = {Normalize{}}});
  MultiDeviceIterator iterator(loader, {LaggyBackend::numbered(0), spy});
  spy.as<SpyBackend>().watch = [](const Instruction&) { throw Error("out of memory"); };
  CHECK_ERROR(iterator.next_all(), "out of memory");
  spy.as<SpyBackend>().watch = {};
  const auto round = iterator.next_all().value_or(std::vector<RecordBatch>());
  for (int i = 0; i < 2; ++i) {
    CHECK(round.at(i)["image"].to_vector() == loader.slice(i).peek()["image"].to_vector());
  }
}

TEST_CASE(
    "a restart ends earlier handles and the calls that wait, and a handle outlives its iterator") {
  const Threads one(1);
  struct Stuck {
    std::atomic<bool>* is_waiting;
    static std::int64_t size() { return 4; }
    Tensor get(std::int64_t index, const std::stop_token& stop) const {
      if (index == 2) *is_waiting = true, wait_for(stop);
      return label(index);
    }
  };
  for (const int workers : {0, 2}) {
    std::atomic<bool> is_waiting = false;
    const auto first = [](std::vector<Tensor> items) { return items[0]; };
    auto iterator = std::make_unique<MultiDeviceIterator<Tensor>>(
        DataLoader(Stuck{&is_waiting}, first, {.batch_size = 1, .workers = workers}),
        laggy_devices(2));
    const auto old = iterator->handle();
    old.next_all();
    auto waiting = std::async(std::launch::async, [&] { return error_of([&] { old.next(0); }); });
    while (!is_waiting) std::this_thread::yield();
    iterator->restart();
    CHECK(waiting.get().find("was restarted") != std::string::npos);
    CHECK_ERROR(old.next(1), "take a new handle");
    CHECK(iterator->epoch() == 1);
    const auto fresh = iterator->handle();
    iterator.reset();
    const Tensor batch = fresh.next(1).value_or(Tensor());
    CHECK(batch.item<int>() == 1);
    CHECK(batch.device() == LaggyBackend::numbered(1));
  }
}

TEST_CASE("a state goes on from wherever each device is") {
  const Threads one(1);
  Random random(1);
  for (int trial = 0; trial < trials(25); ++trial) {
    CAPTURE(trial);
    const int count = 1 + static_cast<int>(random.below(3));
    const auto loader = DataLoader(from_tensors({{"label", arange(3 + random.below(20))}}),
                                   {.batch_size = 1, .shuffle = true});
    const MultiDeviceOptions options{.tail = static_cast<Tail>(random.below(3))};
    MultiDeviceIterator plain(loader, laggy_devices(count), options);
    MultiDeviceIterator broken(loader, laggy_devices(count), options);
    for (int epoch = 0; epoch < 2; ++epoch) {
      Integers calls(count);
      for (std::vector<bool> has_ended(count); std::ranges::count(has_ended, false) > 0;) {
        const int shard = static_cast<int>(random.below(count));
        if (has_ended[shard] || calls[shard] > std::ranges::min(calls) + 2) continue;
        if (random.below(4) == 0) {
          const std::string state = broken.state();
          broken = MultiDeviceIterator(loader, laggy_devices(count), options);
          broken.load_state(state);
          REQUIRE(broken.state() == state);
        }
        const auto expected = value_of(plain.next(shard));
        REQUIRE(value_of(broken.next(shard)) == expected);
        has_ended[shard] = expected < 0;
        calls[shard] = expected < 0 ? 1000 : calls[shard] + 1;
      }
      plain.restart();
      broken.restart();
    }
  }
}

TEST_CASE("a state of whole rounds loads on any number of devices") {
  const Threads one(1);
  MultiDeviceIterator three(singles(7), laggy_devices(3));
  MultiDeviceIterator two(singles(7), laggy_devices(2));
  three.next_all();
  two.load_state(three.state());
  CHECK(rounds_of(two) == Batches{{3, 4}, {5, 6}});
  three.next(1);
  CHECK_ERROR(two.load_state(three.state()), "so it needs 3 devices");
  MultiDeviceIterator wider(DataLoader(from_tensors({{"label", arange(7)}}), {.batch_size = 2}),
                            laggy_devices(3));
  CHECK_ERROR(wider.load_state(three.state()), "this iterator has 3 devices, 1 ranks, steps of 2");
  CHECK_ERROR(three.load_state(MultiDeviceIterator(singles(8), laggy_devices(3)).state()),
              "other data");
  CHECK(value_of(three.next(0)) == 3);
  CHECK(value_of(three.next(1)) == -1);
  CHECK(two.statistics().samples == 4);
  CHECK_ERROR(two.load_state(singles(7).state()), "this is no stoker multi-device state");
  three.load_state(two.state());
  CHECK(three.epoch() == 1);
}

TEST_CASE("to_device gives the same batches there, and images travel as bytes") {
  const Threads one(1);
  const Device there = LaggyBackend::numbered(0);
  DataLoader here(synthetic({.size = 8}),
                  {.batch_size = 8, .shuffle = true, .workers = 0, .transform = {Normalize{}}});
  here.set_epoch(3);
  const std::int64_t before = there.as<LaggyBackend>().bytes_uploaded;
  const Tensor moved = here.to_device(there).peek()["image"];
  CHECK(moved.device() == there);
  CHECK(moved.to_vector() == here.peek()["image"].to_vector());
  MultiDeviceIterator(here, {there}).next(0);
  CHECK(there.as<LaggyBackend>().bytes_uploaded - before < 3 * moved.count());

  const DataLoader own(Numbers{4}, [](const Integers& items) { return Tensor::from(items); });
  CHECK(own.to_device(there).peek().device() == there);
  CHECK_ERROR(DataLoader(Numbers{4}).to_device(there), "give it a const method to(Device)");
}

}  // namespace
}  // namespace stoker::test
