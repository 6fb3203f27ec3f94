#include <stoker/device/internal/fenced_pool.h>
#include <stoker/device/internal/hazards.h>

#include "support/support.h"

#include <future>
#include <map>

namespace stoker::test {
namespace {

constexpr std::int64_t megabyte = 1 << 20;

/// Hands out addresses that are never touched, up to a capacity.
class CountingPool final : public BlockPool {
 public:
  explicit CountingPool(std::int64_t capacity) : BlockPool(512 * megabyte), capacity_(capacity) {}

  std::int64_t held = 0;
  int acquisitions = 0;

 private:
  std::byte* acquire(std::int64_t bytes) override {
    if (held + bytes > capacity_) return nullptr;
    held += bytes;
    auto* block = &addresses_.at(acquisitions++);
    sizes_[block] = bytes;
    return block;
  }
  void release(std::byte* block) override { held -= sizes_.at(block); }
  [[noreturn]] void refuse(std::int64_t /*bytes*/) override { throw Error("full"); }

  std::int64_t capacity_;
  std::array<std::byte, 4096> addresses_{};
  std::map<std::byte*, std::int64_t> sizes_;
};

TEST_CASE("a pool reuses blocks, and never one that is held") {
  CountingPool pool(1000 * megabyte);
  for (int i = 0; i < 100; ++i) pool.allocate(100'000 + i);
  CHECK(pool.acquisitions == 1);
  const auto first = pool.allocate(100'000);
  CHECK(pool.allocate(100'000)->address != first->address);
  CHECK(first->bytes == 100'000);
}

TEST_CASE("a thread gets back the block that it used, rather than a newer one") {
  CountingPool pool(megabyte);
  auto ours = pool.allocate(1000);
  const auto* address = ours->address;
  auto theirs = std::async(std::launch::async, [&] { return pool.allocate(1000); }).get();
  ours.reset();
  theirs.reset();
  CHECK(pool.allocate(1000)->address == address);
}

TEST_CASE("a pool's memory stays bounded when sizes keep changing") {
  CountingPool pool(INT64_MAX);
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    pool.allocate(1 + random.below(100 * megabyte));
    REQUIRE(pool.held <= 210 * megabyte);
  }
  const auto before = pool.held;
  pool.allocate(600 * megabyte);
  CHECK(pool.held <= before);
}

TEST_CASE("a full pool gives up what it keeps before it refuses") {
  CountingPool pool(10 * megabyte);
  pool.allocate(6 * megabyte);
  const auto held = pool.allocate(8 * megabyte);
  CHECK_ERROR(pool.allocate(4 * megabyte), "full");
  CHECK_ERROR(empty({1LL << 50}), "out of memory on cpu");
}

struct Turn {
  int number = 0;
  int* waits = nullptr;
  void wait() const { ++*waits; }
};

TEST_CASE("transfer blocks of sizes that are no longer used are waited for and released") {
  CountingPool memory(INT64_MAX);
  FencedPool<Turn> pool(memory);
  int waits = 0;
  for (int i = 0; i < 400; ++i) {
    auto block = pool.take((8 + i / 20) * megabyte);
    block->last_use.waits = &waits;
    pool.give_back(std::move(block));
  }
  CHECK(waits > 0);
  CHECK(memory.held < 1400 * megabyte);
}

TEST_CASE("transfer blocks keep their event, and rest before they are reused") {
  CountingPool memory(megabyte);
  FencedPool<Turn> pool(memory);
  const int resting = FencedPool<Turn>::resting_blocks;
  for (int turn = 1; turn < 50; ++turn) {
    auto block = pool.take(1000);
    CHECK(block->last_use.number == std::max(turn - resting - 1, 0));
    block->last_use.number = turn;
    pool.give_back(std::move(block));
  }
  CHECK(memory.acquisitions == resting + 1);
}

TEST_CASE("instructions depend on each other exactly where their memory conflicts") {
  std::array<float, 40> memory{};
  Buffer buffer{reinterpret_cast<std::byte*>(memory.data()), sizeof(memory)};
  const std::vector<Binding> bindings{{&buffer}, {&buffer, 20 * sizeof(float)}};
  const auto at = [](int number, std::int64_t offset) {
    return Operand{number, {DType::Float32, {10}, {1}, offset}};
  };
  const auto copy = [](Operand from, Operand to) {
    return Instruction{primitive::Copy{}, {from}, {to}};
  };
  const std::vector program{
      copy(at(0, 0), at(0, 10)),
      copy(at(0, 0), at(0, 20)),   // Reads the same, and so is free to run beside it.
      copy(at(0, 15), at(1, 10)),  // Reads the results of both.
      copy(at(0, 30), at(0, 0)),   // Follows the first two through the third.
      copy(at(0, 10), at(1, 0))};  // Overwrites, under another name, what the third read.
  CHECK(find_dependencies(program, bindings) ==
        std::vector<std::vector<int>>{{}, {}, {1, 0}, {2}, {2}});
}

}  // namespace
}  // namespace stoker::test
