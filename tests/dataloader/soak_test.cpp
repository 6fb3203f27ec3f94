#include "fixtures.h"

namespace stoker::test {
namespace {

struct Injected : std::exception {};

/// Every batch and dataset holds a copy, so its count shows what has leaked.
using Token = std::shared_ptr<int>;

struct Parcel {
  Token token;
  Integers firsts;

  Parcel to(Device /*device*/) const {
    if (!firsts.empty() && firsts[0] == 61) throw Injected();
    return *this;
  }
};

DataLoader<Parcel> random_loader(Random& random, const Token& token) {
  const auto key = random.bits();
  const auto read = [=](std::int64_t i) {
    const auto fate = Random(key).fork(i).below(40);
    if (fate == 0) throw Injected();
    if (fate == 1) std::this_thread::yield();
    return Integers(1 + i % 5 + *token, i);
  };
  const auto batcher = [=](const std::vector<Integers>& items) {
    if (Random(key).fork(~items[0][0]).below(50) == 0) throw Injected();
    Parcel parcel{token};
    for (const auto& item : items) parcel.firsts.push_back(item[0]);
    return parcel;
  };
  const int workers = static_cast<int>(random.below(6));
  LoaderOptions options{.batch_size = 1 + random.below(6),
                        .shuffle = random.below(2) == 0,
                        .shuffle_buffer = 8,
                        .rank = 0,
                        .world_size = 1 + random.below(2),
                        .on_error = random.below(2) == 0 ? OnError::Skip : OnError::Raise,
                        .on_skip =
                            [](const SampleError& error) {
                              if (error.index() % 7 == 0) throw Injected();
                            },
                        .workers = workers < 5 ? std::optional(workers) : std::nullopt,
                        .timeout = workers > 0 && random.below(8) == 0 ? 1000s : 0s};
  if (random.below(3) == 0) options.sequences = {.token_budget = 10, .window = 16};
  const auto size = 1 + random.below(70);
  if (random.below(3) > 0) return {map(Numbers{size}, read), batcher, options};
  const auto cut_at = random.below(200);
  return {map(stream([=] {
                return [=, next = std::int64_t{0}]() mutable {
                  if (next == cut_at) throw Injected();
                  return next < size ? std::optional(next++) : std::nullopt;
                };
              }),
              read),
          batcher, options};
}

void use_at_random(DataLoader<Parcel>& loader, Random& random) {
  switch (random.below(8)) {
    case 0:
      return loader.set_epoch(random.below(3));
    case 1:
      return loader.load_state(loader.state());
    case 2:
      loader.peek();
      return;
    case 3: {
      MultiDeviceIterator iterator(loader, {Device(), Device()});
      for (auto left = random.below(6); left > 0; --left) {
        random.below(4) == 0 ? iterator.restart() : void(iterator.next_all());
      }
      return;
    }
    default:
      for ([[maybe_unused]] const auto& batch : loader) {
        if (random.below(6) == 0) break;
      }
  }
}

std::int64_t descriptor_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

// scripts/soak runs this one for long.
TEST_CASE("loaders start and stop amid errors, and leave no thread, descriptor or batch") {
  const Threads one(1);
  DataLoader(Numbers{1}).peek();  // A sanitizer starts a thread of its own with the first.
  const auto threads = thread_count();
  const auto descriptors = descriptor_count();
  const auto token = std::make_shared<int>();
  const int rounds = trials(1000);
  int errors = 0;
  for (int round = 0; round < rounds; ++round) {
    Random random(round);
    {
      auto loader = random_loader(random, token);
      for (auto uses = 1 + random.below(3); uses > 0; --uses) {
        try {
          use_at_random(loader, random);
        } catch (const std::exception&) {
          ++errors;
        }
      }
    }
    REQUIRE_MESSAGE(token.use_count() == 1, "in round ", round);
  }
  MESSAGE(rounds, " loaders, ", errors, " errors, peak memory ", peak_memory_bytes() >> 20, " MiB");
  CHECK(errors > rounds / 10);
  // A thread that was joined may stay listed for a moment.
  for (int wait = 0; wait < 1000 && thread_count() > threads; ++wait) {
    std::this_thread::sleep_for(1ms);
  }
  CHECK(thread_count() <= threads);
  CHECK(descriptor_count() == descriptors);
}

}  // namespace
}  // namespace stoker::test
