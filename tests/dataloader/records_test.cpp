#include "fixtures.h"
#include "support/spy_backend.h"

#include <atomic>
#include <set>

namespace stoker::test {
namespace {

int pixel(std::int64_t sample, std::int64_t place) {
  return static_cast<int>((sample * 7 + place) % 256);
}

Dataset pictures(std::int64_t count, std::int64_t channels) {
  const Shape shape{count, channels, 5, 7};
  std::vector<std::uint8_t> values(shape.count());
  for (std::int64_t i = 0; i < shape.count(); ++i)
    values[i] = pixel(i / (channels * 35), i % (channels * 35));
  return from_tensors({{"image", Tensor::from(values, shape)}, {"label", arange(count)}});
}

DEVICE_TEST("batches hold their samples' fields and indices, and outlive the loader") {
  const Threads one(1);  // ThreadSanitizer cannot see into oneTBB.
  std::vector<RecordBatch> kept;
  {
    DataLoader loader(
        pictures(1003, 1),
        {.batch_size = 10, .shuffle = true, .workers = 3, .device = device(), .prefetch_bytes = 1});
    for (const auto& batch : loader) kept.push_back(batch);
    for ([[maybe_unused]] const auto& batch : loader) continue;
  }
  REQUIRE(kept.size() == 101);
  for (const auto& batch : kept) {
    REQUIRE(batch["image"].shape() == Shape{batch.size(), 1, 5, 7});
    REQUIRE(batch["image"].device() == device());
    REQUIRE(batch["label"].to_vector<std::int64_t>() == batch.indices);
    REQUIRE(batch["image"][-1][0][4][6].item<int>() == pixel(batch.indices.back(), 34));
  }
}

DEVICE_TEST("a busy device still reads each batch before its buffer is used again") {
  const Threads one(1);
  DataLoader loader(pictures(3000, 1),
                    {.batch_size = 10, .shuffle = true, .workers = 4, .device = device()});
  const Tensor ballast =
      ones({device().is_cpu() || is_simulated() ? 4 : 1024, 1024}, DType::Float32, device());
  const Tensor total = zeros({}, DType::Float32, device());
  std::int64_t expected = 0;
  for (const auto& batch : loader) {
    matmul(ballast, ballast.transpose());
    total += batch["label"][0].to(DType::Float32);
    expected += batch.indices[0];
  }
  CHECK(total.item<std::int64_t>() == expected);
}

DEVICE_TEST("normalize follows its formula, with the same bits on every device") {
  struct Setting {
    std::int64_t channels;
    Normalize given;
    Normalize meant;
  };
  const Normalize imagenet{{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};
  for (const auto& [channels, given, meant] :
       {Setting{3, {}, imagenet},
        {1, {}, {{0.449F}, {0.226F}}},
        {2, {{0.25F}, {0.5F}}, {{0.25F, 0.25F}, {0.5F, 0.5F}}}}) {
    LoaderOptions options{.batch_size = 9, .transform = {given}};
    const Tensor images = DataLoader(pictures(9, channels), options).peek()["image"];
    const auto values = images.to_vector<double>();
    double worst = 0;
    for (std::int64_t i = 0; i < images.count(); ++i) {
      const auto c = i / 35 % channels;
      const double level = pixel(i / (channels * 35), i % (channels * 35)) / 255.0;
      worst = std::max(worst, std::abs(values[i] - (level - meant.mean[c]) / meant.deviation[c]));
    }
    CHECK(worst < 1e-6);
    for (const Device there : {SpyBackend::on(Device()), device()}) {
      options.device = there;
      CHECK(DataLoader(pictures(9, channels), options).peek()["image"].to_vector<double>() ==
            values);
    }
  }
  CHECK_ERROR(DataLoader(pictures(9, 1), {.transform = {imagenet}}), "statistics for 3 channels");
  CHECK_ERROR(DataLoader(pictures(9, 1), {.transform = {Normalize{}, Normalize{}}}),
              "more than once");
  CHECK_ERROR(DataLoader(from_tensors({{"x", zeros({2})}}), {.transform = {Normalize{}}}),
              "no field 'image'");
}

TEST_CASE("images travel to a device as bytes") {
  const Device spy = SpyBackend::on(Device());
  DataLoader loader(pictures(100, 3),
                    {.batch_size = 100, .workers = 0, .transform = {Normalize{}}, .device = spy});
  const std::int64_t before = spy.as<SpyBackend>().bytes_written;
  CHECK(loader.peek()["image"].dtype() == DType::Float32);
  CHECK(spy.as<SpyBackend>().bytes_written - before < 100 * 105 * 2);
}

#ifndef __SANITIZE_ADDRESS__  // Which does without the pool.
TEST_CASE("buffers are used again") {
  DataLoader loader(pictures(20'000, 3),
                    {.batch_size = 10, .workers = 2, .prefetch_bytes = 20'000});
  std::set<const void*> addresses;
  for (const auto& batch : loader) addresses.insert(batch["image"].bytes().data());
  CHECK(addresses.size() < 30);
}
#endif

/// Sample i has a field of `width(i)` floats.
struct Rows {
  std::int64_t count;
  std::function<std::int64_t(std::int64_t)> width;

  std::int64_t size() const { return count; }
  Record get(std::int64_t i) const { return {{"x", full({width(i)}, static_cast<double>(i))}}; }
};

TEST_CASE("prefetch keeps within its bytes, and runs on into the next epoch") {
  std::atomic<int> reads = 0;
  const Rows rows{6, [&](std::int64_t) {
                    ++reads;
                    return 256;
                  }};
  DataLoader loader(rows, {.batch_size = 1, .workers = 8, .prefetch_bytes = 4096});
  reads = 0;
  for ([[maybe_unused]] const auto& batch : loader) continue;
  while (reads < 6 + 4) std::this_thread::yield();
  std::this_thread::sleep_for(20ms);
  CHECK(reads == 6 + 4);
}

TEST_CASE("your own records are stacked, and one that differs is named") {
  DataLoader loader(Rows{8, [](std::int64_t i) { return i == 5 ? 3 : 2; }}, {.batch_size = 4});
  auto pass = loader.begin();
  CHECK((*pass)["x"].to_vector() == Floats{0, 0, 1, 1, 2, 2, 3, 3});
  CHECK_ERROR(++pass, "sample 5: it has x float32 [3], and the first sample has x float32 [2]");
  CHECK_ERROR(DataLoader(Rows{1LL << 40, [](auto) { return 1000; }}, {.batch_size = 1LL << 40}),
              "more than this machine's memory");
}

}  // namespace
}  // namespace stoker::test
