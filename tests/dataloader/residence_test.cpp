#include "laggy_backend.h"
#include "photos.h"
#include "support/spy_backend.h"

#include <bit>

namespace stoker::test {
namespace {

constexpr std::int64_t plenty = 1 << 30;

Transforms random_steps(Random& random, bool has_one_size) {
  const auto pick = [&](std::initializer_list<const char*> choices) {
    return std::string(choices.begin()[random.below(std::ssize(choices))]);
  };
  std::string text = has_one_size ? pick({"", "", "center_crop=15:11,", "grayscale,"}) : "";
  if (!has_one_size || random.below(3) == 0) {
    text += pick({"resize=13:17,", "resize=12,center_crop=12,", "resize=40:37,"});
  }
  const bool normalises_first = random.below(6) == 0;
  if (normalises_first) text += "normalize,";
  for (auto moves = random.below(4); moves > 0; --moves) {
    text += pick({"flip,", "vertical_flip,", "padded_crop=11:3,", "random_crop=9,padded_crop=10:2,",
                  "center_crop=14:10,"});
  }
  if (!normalises_first) text += pick({"", "normalize,", "normalize=0.3:0.2,"});
  text += pick({"", "", "bfloat16,"}) + pick({"", "channels_last,"});
  return parse_transforms(text.substr(0, text.size() - (text.empty() ? 0 : 1)));
}

/// With every NaN alike.
std::vector<std::uint32_t> bits_of(const Tensor& tensor) {
  std::vector<std::uint32_t> bits;
  for (const float value : tensor.to_vector())
    bits.push_back(std::isnan(value) ? 1 : std::bit_cast<std::uint32_t>(value));
  return bits;
}

bool same_batches(const RecordBatch& a, const RecordBatch& b) {
  return a.indices == b.indices && std::ranges::equal(a, b, [](const auto& x, const auto& y) {
           return x.first == y.first && x.second.dtype() == y.second.dtype() &&
                  x.second.shape() == y.second.shape() &&
                  x.second.layout().memory_order() == y.second.layout().memory_order() &&
                  bits_of(x.second) == bits_of(y.second);
         });
}

DEVICE_TEST("a dataset on the device gives the batches that the host would") {
  const Threads one(1);
  for (int seed = 0; seed < trials(80); ++seed) {
    Random random(seed);
    const bool has_files = random.below(3) == 0;
    const auto count = 5 + random.below(30);
    const DType dtype = std::array{DType::UInt8, DType::UInt16, DType::Float32}[random.below(3)];
    const Tensor pixels =
        uniform({count, 1 + 2 * random.below(2), 14, 19}, 0, 255, random).to(dtype);
    if (dtype == DType::Float32) {
      pixels.select(2, 0).fill(NAN);
      pixels.select(3, 5).fill(-0.0);
      pixels.select(3, 18).fill(INFINITY);
    }
    const auto bad = random.below(3) == 0 ? 1 + random.below(count - 1) : -1;
    const Dataset data(Made{count, [=](std::int64_t i) {
                              if (i == bad) throw std::runtime_error("broken");
                              const int side = static_cast<int>(20 + i);
                              return Record{{"label", label(i)},
                                            {"image", has_files ? photo(side, 33, i) : pixels[i]},
                                            {"weights", pixels[i][0][0]}};
                            }});
    LoaderOptions options{.batch_size = 1 + random.below(9),
                          .shuffle = random.below(2) == 0,
                          .seed = random.bits(),
                          .rank = 1,
                          .world_size = 2,
                          .on_error = OnError::Skip,
                          .on_skip = [](const SampleError&) {},
                          .workers = 0,
                          .transform = random_steps(random, !has_files),
                          .views = random.below(4) == 0 ? 2 : 1};
    INFO("seed ", seed, ": ", to_string(options.transform));
    DataLoader host(data, options);
    options.workers = random.below(4);
    options.device = device().is_cpu() ? LaggyBackend::numbered(0) : device();
    options.resident_bytes = plenty;
    DataLoader resident(data, options);
    if (host.size() > 1) {  // A pass that is left drops batches that were to bring samples.
      REQUIRE(same_batches(*resident.begin(), *host.begin()));
    }
    for (int epoch = 0; epoch < 3; ++epoch) {
      REQUIRE(std::ranges::equal(batches_of(resident), batches_of(host), same_batches));
    }
    CHECK(resident.statistics().resident_bytes > 0);
    CHECK(resident.statistics().skipped == host.statistics().skipped);
    CHECK(resident.statistics().bytes == host.statistics().bytes);
  }
}

TEST_CASE("resident samples are neither read nor uploaded again") {
  const Threads one(1);
  const Device there = LaggyBackend::numbered(0);
  std::atomic<int> reads = 0;
  const Made data{100, [&](auto i) {
                    ++reads;
                    return Record{{"image", full({3, 32, 32}, i, DType::UInt8)}};
                  }};
  DataLoader loader(data, {.batch_size = 50,
                           .shuffle = true,
                           .workers = 0,
                           .transform = {PaddedCrop{32, 4}, Flip{}, Normalize{}},
                           .device = there,
                           .resident_bytes = 307'200});
  epoch_values(loader);
  reads = 0;
  there.as<LaggyBackend>().bytes_uploaded = 0;
  CHECK(epoch_values(loader).size() == 307'200);
  CHECK(reads == 0);
  CHECK(there.as<LaggyBackend>().bytes_uploaded < 100 * 64);
  CHECK(loader.statistics().resident_bytes == 307'200);
}

TEST_CASE("by default only image files stay, if they fit and the device can do the rest") {
  const Threads one(1);
  const TemporaryFolder folder;
  for (int i = 0; i < 6; ++i) {
    const auto bytes = photo(20 + i, 24, i).to_vector<std::uint8_t>();
    folder.write("a/" + std::to_string(i) + ".jpg", {bytes.begin(), bytes.end()});
  }
  const Dataset files = open(folder.path());
  const Device there = SpyBackend::on(Device());
  const auto stays = [&](const Dataset& data, const char* steps, std::int64_t free = plenty,
                         std::optional<std::int64_t> budget = {}) {
    there.as<SpyBackend>().pretended_memory = {free, plenty};
    DataLoader loader(data, {.workers = 0,
                             .transform = parse_transforms(steps),
                             .device = there,
                             .resident_bytes = budget});
    loader.peek();
    there.as<SpyBackend>().pretended_memory.reset();
    return loader.statistics().resident_bytes > 0;
  };
  const char* usual = "resize=8:8,padded_crop=8:1,flip,normalize";
  constexpr std::int64_t bytes = 6 * (3 * 8 * 8 + 8);
  CHECK(stays(files, usual, 8 * bytes));
  CHECK(!stays(files, usual, 8 * bytes - 1));
  CHECK(!stays(files, usual, plenty, 0));
  CHECK(stays(concatenate(files, select(files, {1, 2})), usual));
  CHECK(!stays(files, "random_crop=8"));
  CHECK(!stays(files, "random_resized_crop=8"));
  CHECK(!stays(files, "resize=8:8,flip,trivial_augment"));
  // The user's function, or tensor, may give something else next time.
  const Dataset mapped = map(files, [](Record sample) { return sample; });
  CHECK(!stays(mapped, usual));
  const Dataset tensors = from_tensors({{"image", zeros({4, 3, 8, 8}, DType::UInt8)}});
  CHECK(!stays(tensors, usual));
  CHECK(stays(tensors, usual, 0, plenty));
  CHECK(stays(from_tensors({{"image", zeros({4, 9}, DType::UInt8)}}), "normalize", 0, plenty));
  CHECK(stays(from_tensors({{"x", zeros({4, 9})}}), "", 0, plenty));
  CHECK(!stays(zip(tensors, from_tensors({{"mask", zeros({4, 8, 8}, DType::UInt8)}})), "flip", 0,
               plenty));
  CHECK_ERROR(stays(files, usual, 0, -1), "cannot be negative");
}

}  // namespace
}  // namespace stoker::test
