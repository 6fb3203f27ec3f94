#include "fixtures.h"
#include "photos.h"
#include "support/spy_backend.h"

#include <atomic>
#include <mutex>
#include <set>

namespace stoker::test {
namespace {

/// Encoded photos of several sizes, in three classes.
Dataset album(std::int64_t count) {
  std::vector<Tensor> files;
  files.reserve(count);
  for (int i = 0; i < count; ++i) {
    files.push_back(photo(90 + 7 * (i % 9), 160 - 5 * (i % 7), i, i % 4 != 3));
  }
  return Dataset(
      Made{count, [=](auto i) { return Record{{"image", files[i]}, {"label", label(i % 3)}}; }},
      {"a", "b", "c"});
}

TEST_CASE("copies of one photo get crops of their own, in every epoch") {
  const Threads one(1);  // ThreadSanitizer cannot see into oneTBB.
  const Tensor file = photo(200, 300, 0);
  DataLoader loader(Made{64, [&](auto) { return Record{{"image", file}}; }},
                    {.batch_size = 8, .workers = 4, .transform = {RandomResizedCrop{8}}});
  std::set<Floats> crops;
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (const auto& batch : loader) {
      for (int i = 0; i < 8; ++i) crops.insert(batch["image"][i].to_vector());
    }
  }
  CHECK(crops.size() == 128);
}

DEVICE_TEST("augmented batches depend on neither workers, delays, the cache nor the device") {
  const Threads one(1);
  const Dataset photos = album(22);
  const auto delay = [](Record& /*sample*/, Random& random) {
    std::this_thread::sleep_for(random.below(4) * 300us);
  };
  const Transforms heavy{RandomResizedCrop{{12, 18}},
                         delay,
                         TrivialAugment{},
                         Normalize{},
                         RandomErasing{},
                         MixUp{},
                         CutMix{}};
  const Transforms light{RandomResizedCrop{16}, Flip{}, Normalize{}, ToType{DType::BFloat16},
                         ChannelsLast{}};
  for (const auto& transforms : {heavy, light}) {
    const auto run = [&](int workers, std::int64_t cache, Device there) {
      DataLoader loader(photos, {.batch_size = 9,
                                 .shuffle = true,
                                 .workers = workers,
                                 .transform = transforms,
                                 .views = 2,
                                 .device = there,
                                 .cache_bytes = cache});
      return std::vector{epoch_values(loader), epoch_values(loader)};
    };
    const auto expected = run(0, 0, {});
    CHECK(expected[0] != expected[1]);
    CHECK(run(1, 1 << 24, {}) == expected);
    CHECK(run(2, 300'000, SpyBackend::on(Device())) == expected);
    CHECK(run(16, 1 << 24, device()) == expected);
  }
}

DEVICE_TEST("the type and the layout are the same on a device") {
  const Threads one(1);
  for (const Device there : {Device(), SpyBackend::on(Device()), device()}) {
    DataLoader loader(album(2),
                      {.transform = parse_transforms("resize=4:5,normalize,float16,channels_last"),
                       .device = there});
    CHECK(loader.fields()[0] == Field{"image", DType::Float16, {3, 4, 5}});
    CHECK(loader.peek()["image"].dtype() == DType::Float16);
    CHECK(loader.peek()["image"].strides() == Shape{60, 1, 15, 3});
  }
}

TEST_CASE("a batcher gets the samples that would be stacked, and a generator of the batch's own") {
  const Threads one(1);
  const Dataset photos = album(10);
  const auto batcher = [](const std::vector<Record>& samples, Random& random) {
    std::vector<Tensor> images(samples.size());
    std::ranges::transform(samples, images.begin(), [](const Record& s) { return s["image"]; });
    return std::pair(stack(images).to_vector(), random.bits());
  };
  LoaderOptions options{.batch_size = 4,
                        .shuffle = true,
                        .workers = 0,
                        .transform = {RandomResizedCrop{6}, Normalize{}}};
  DataLoader stacking(photos, options);
  DataLoader files(photos, batcher, options);
  options.workers = 3;
  DataLoader decoded(Made{10, [&](auto i) { return photos.get(i); }}, batcher, options);
  std::set<std::uint64_t> draws;
  for (int epoch = 0; epoch < 2; ++epoch) {
    const auto expected = batches_of(stacking);
    const auto own = batches_of(decoded);
    const auto others = batches_of(files);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CHECK(others[i].first == expected[i]["image"].to_vector());
      CHECK(own[i].second == others[i].second);
      CHECK(own[i].first.size() == others[i].first.size());
      draws.insert(own[i].second);
    }
  }
  CHECK(draws.size() == 6);
  CHECK_ERROR(DataLoader(photos, batcher, {.transform = {MixUp{}}}), "take no batcher");
}

TEST_CASE("strided tensors are shared, and transformed as their copies are") {
  const Threads one(1);
  Random random(1);
  const Tensor images =
      uniform({9, 5, 7, 3}, 0, 255, random).to(DType::UInt8).permute({0, 3, 1, 2}).slice(0, 1);
  const Dataset shared = from_tensors({{"image", images}});
  images[2].fill(9);
  for (const auto& transform : {Transforms{}, Transforms{PaddedCrop{4}}}) {
    DataLoader view(shared, {.transform = transform});
    DataLoader copy(from_tensors({{"image", images.contiguous()}}), {.transform = transform});
    CHECK(epoch_values(view) == epoch_values(copy));
    CHECK(view.state() == copy.state());
  }
}

TEST_CASE("a sample's draws do not depend on the batch size") {
  const Threads one(1);
  const auto images = [](std::int64_t batch_size) {
    DataLoader loader(album(6), {.batch_size = batch_size, .transform = {RandomCrop{4}}});
    std::vector<Tensor> batches;
    for (const auto& batch : loader) batches.push_back(batch["image"]);
    return concatenate(batches).to_vector();
  };
  CHECK(images(1) == images(4));
}

TEST_CASE("workers share a costly batch, and its first bad row is the error") {
  const Threads one(1);
  std::mutex mutex;
  std::set<std::thread::id> threads;
  const auto step = [&](Record& sample, Random& /*random*/) {
    const auto index = sample["label"].item<int>();
    if (index == 37) std::this_thread::sleep_for(30ms);
    if (index >= 37) throw std::runtime_error("too late");
    if (index == 0 || index >= 32) return;
    std::this_thread::sleep_for(3ms);
    const std::scoped_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
  };
  DataLoader loader(from_tensors({{"label", arange(64)}}),
                    {.batch_size = 32, .workers = 4, .transform = {step}, .prefetch_bytes = 1});
  auto pass = loader.begin();
  CHECK((*pass)["label"].to_vector<std::int64_t>() == up_to(32));
  CHECK(threads.size() > 1);
  CHECK_ERROR(++pass, "sample 37: too late");
}

TEST_CASE("leaving in the middle of shared batches is safe") {
  const Threads one(1);
  DataLoader loader(
      album(40),
      {.batch_size = 10, .workers = 5, .transform = {Resize{{8, 8}}}, .cache_bytes = 500'000});
  const auto first = loader.peek()["image"].to_vector();
  for (int i = 0; i < 20; ++i) CHECK((*loader.begin())["image"].to_vector() == first);
}

TEST_CASE("the cache notices a dataset that gives other bytes") {
  const Threads one(1);
  std::atomic<int> seed = 0;
  const Made photos{2, [&](auto i) { return Record{{"image", photo(8, 8, seed + i)}}; }};
  DataLoader cached(photos, {.cache_bytes = 1 << 20});
  const auto before = epoch_values(cached);
  seed = 5;
  cached.set_epoch(1);
  DataLoader plain(photos);
  CHECK(epoch_values(cached) == epoch_values(plain));
  CHECK(epoch_values(plain) != before);
}

TEST_CASE("a file that goes or is cut while it is read is named") {
  const Threads one(1);
  const TemporaryFolder folder;
  for (const char* name : {"a.png", "b.png"}) {
    save_png(folder.path() / name, zeros({3, 4, 4}, DType::UInt8));
  }
  DataLoader loader(open(folder.path()), {.workers = 0});
  CHECK(loader.fields() == std::vector<Field>{{"image", DType::UInt8, {3, 4, 4}}});
  resize_file(folder.path() / "b.png", 50);
  CHECK_ERROR(loader.begin(), "b.png): the PNG file is cut short");
  remove(folder.path() / "b.png");
  CHECK_ERROR(loader.begin(), "b.png: No such file");

  save_png(folder.path() / "b.png", zeros({3, 4, 4}, DType::UInt8));
  write_shards(open(folder.path()), folder.path() / "all.tar");
  DataLoader shards(open(folder.path() / "all.tar"), {.workers = 0});
  resize_file(folder.path() / "all.tar", 1024);
  CHECK_ERROR(shards.begin(), "all.tar was cut short");
}

TEST_CASE("boxes of any number are padded with -1") {
  const Threads one(1);
  const Made scenes{3, [](std::int64_t i) {
                      return Record{{"image", zeros({3, 10 + i, 20}, DType::UInt8)},
                                    {"boxes", Tensor::from({2.F, 0.F, 6.F, 99.F}).expand({i, 4})},
                                    {"box_labels", arange(i)}};
                    }};
  DataLoader loader(scenes, {.transform = {Resize{{5, 10}}, Flip{1}}});
  CHECK(loader.fields()[1].shape == Shape{Field::any, 4});
  CHECK(loader.peek()["box_labels"].to_vector() == Floats{-1, -1, 0, -1, 0, 1});
  CHECK(loader.peek()["boxes"][1].to_vector() == Floats{7, 0, 9, 5, -1, -1, -1, -1});
}

TEST_CASE("mixing gives each class the share of the pixels that it has") {
  const Threads one(1);
  const Tensor labels = Tensor::from<std::int64_t>({0, 1, 2, 1});
  const Dataset data = from_tensors(
      {{"image", labels.to(DType::Float32).reshape({4, 1, 1, 1}).expand({4, 3, 20, 30})},
       {"label", labels}},
      {"a", "b", "c"});
  for (const auto& transforms : {Transforms{MixUp{0.2F}}, {CutMix{}}, {CutMix{}, ChannelsLast{}}}) {
    DataLoader loader(data, {.workers = 0, .transform = transforms});
    double spread = 0;
    for (int epoch = 0; epoch < 500; ++epoch) {
      const RecordBatch batch = *loader.begin();
      const Tensor& shares = batch["label"];
      REQUIRE(difference(mean(batch["image"], {1, 2, 3}),
                         sum(shares * arange(3, DType::Float32), {1})) < 1e-4);
      REQUIRE(shares[2][2].item() + shares[2][1].item() == doctest::Approx(1));
      spread += std::pow(shares[0][0].item() - 0.5, 2) / 500;
    }
    // The variance of Beta(a, a) is 1 / (8a + 4).
    if (transforms[0] == Transform(MixUp{0.2F})) {
      CHECK(spread == doctest::Approx(1 / 5.6).epsilon(0.015));
    }
  }
  CHECK_ERROR(DataLoader(data.with_classes({}), {.transform = {MixUp{}}}), "names of the classes");
}

TEST_CASE("image files can be mixed with pixels") {
  const Threads one(1);
  const Dataset files(Made{2, [](std::int64_t i) { return Record{{"image", photo(9, 7, i)}}; }});
  const Dataset pixels = synthetic({.size = 2, .fields = {{"image", DType::UInt8, {3, 5, 5}}}});
  CHECK(concatenate(pixels, files).get(3)["image"].to_vector() ==
        files.get(1)["image"].to_vector());
  DataLoader loader(mix({files, pixels}, {1, 1}), {.transform = {Resize{{4, 4}}}});
  CHECK(loader.peek()["image"].shape() == Shape{4, 3, 4, 4});
}

TEST_CASE("statistics add up") {
  const Threads one(1);
  DataLoader loader(album(20), {.batch_size = 5,
                                .workers = 0,
                                .transform = {CenterCrop{4}},
                                .cache_bytes = 1 << 24,
                                .trace = true});
  epoch_values(loader);
  epoch_values(loader);
  const LoaderStatistics s = loader.statistics();
  CHECK(s.samples == 40);
  CHECK(s.bytes == 40 * (48 + 8));
  CHECK(s.cache_hits == 20);
  CHECK(s.decode_seconds > 0);
  CHECK(s.read_seconds > 0);
  CHECK(s.work_seconds <= s.seconds);
  const TemporaryFolder folder;
  loader.write_trace(folder.path() / "trace.json");
  CHECK(file_size(folder.path() / "trace.json") > 40 * 100);
  CHECK_ERROR(DataLoader(album(1)).write_trace(folder.path() / "none.json"), "option trace");

  TimeHistogram times;
  for (int i = 1; i <= 1000; ++i) times.add(i * 1us);
  for (const double share : {0.01, 0.5, 0.9, 1.0}) {
    CHECK(std::abs(times.quantile(share) / (share * 1e-3) - 1) < 0.07);
  }
}

}  // namespace
}  // namespace stoker::test
