#include "photos.h"

#include <sys/stat.h>

#include <atomic>
#include <fstream>
#include <set>

namespace stoker::test {
namespace {

using Lines = std::vector<std::string>;

TEST_CASE("a shuffle buffer gives each item once an epoch, in a new order") {
  DataLoader loader(counting(1000), {.batch_size = 7, .shuffle = true, .shuffle_buffer = 100});
  std::set<Integers> orders;
  for (int epoch = 0; epoch < 3; ++epoch) {
    const Integers order = *orders.insert(next_epoch(loader)).first;
    CHECK(sorted(order) == up_to(1000));
    for (std::int64_t place = 0; place < 1000; ++place) REQUIRE(order[place] < place + 100);
    CHECK(std::ranges::max(std::span(order).first(7)) > 20);
  }
  CHECK(orders.size() == 3);
  CHECK(loader.progress() == Progress{2, 1000, 0});
  CHECK_ERROR(loader.size(), "the length of a stream is not known");
}

TEST_CASE("a stream is opened for each pass and not before, and maps, filters and slices") {
  Integers opened;
  const auto endless = stream([&](std::int64_t epoch) {
    opened.push_back(epoch);
    return [next = 100 * epoch]() mutable { return std::optional(next++); };
  });
  const auto odd = filter(endless, [](std::int64_t i) { return i % 2 == 1; });
  DataLoader loader(map(slice(odd, 1, 4), [](std::int64_t i) { return -i; }), {.batch_size = 2});
  CHECK(next_epoch(loader) == Integers{-3, -5, -7});
  CHECK(next_epoch(loader) == Integers{-103, -105, -107});
  CHECK(opened == Integers{0, 1});
}

TEST_CASE("a stream that can be read once loses nothing to peek, and refuses a second pass") {
  DataLoader loader(stream_once([next = std::make_unique<std::int64_t>()] {
                      return *next < 9 ? std::optional((*next)++) : std::nullopt;
                    }),
                    {.batch_size = 2});
  CHECK(loader.peek() == Integers{0, 1});
  loader.set_epoch(0);
  CHECK(next_epoch(loader) == up_to(9));
  CHECK_ERROR(loader.begin(), "can be read only once");
}

TEST_CASE("a stream's errors come in their turn") {
  const auto breaking = stream([] {
    return [i = std::int64_t{0}]() mutable {
      return i < 5 ? std::optional(i++) : throw Error("cut off");
    };
  });
  DataLoader loader(breaking, {.batch_size = 2, .on_error = OnError::Skip});
  auto pass = loader.begin();
  CHECK(*++pass == Integers{2, 3});
  CHECK_ERROR(++pass, "cut off");

  const auto parsed = map(counting(9), [](std::int64_t i) { return failing_at({4})(i), i; });
  CHECK_ERROR(DataLoader(filter(parsed, [](auto) { return true; })).peek(), "sample 4: broken");
  CHECK_ERROR(DataLoader(counting(0)).peek(), "the stream has no samples");
  CHECK_ERROR(DataLoader(counting(3), {.drop_last = true}).peek(), "drop_last leaves no batch");

  DataLoader shorter(counting(3));
  shorter.load_state(loader.state());
  CHECK_ERROR(shorter.begin(), "the state is 4 items into the stream, and it has ended after 3");
}

TEST_CASE("resuming a stream runs no map on the items that it passes over") {
  std::atomic<int> mapped = 0;
  DataLoader loader(map(counting(100), [&](std::int64_t i) { return ++mapped, i; }),
                    {.batch_size = 10, .shuffle = true, .workers = 0});
  for (int step = 0; step < 9; ++step) loader.receive();
  loader.load_state(loader.state());
  next_epoch(loader);
  CHECK(mapped == 100);
}

DEVICE_TEST("streamed image files are transformed as a dataset's are, past a bad first one") {
  const Threads one(1);
  const Made photos{
      6, [](std::int64_t i) {
        return Record{{"image", photo(20, 30, i).slice(0, 0, i == 0 ? 99 : INT64_MAX)}};
      }};
  const LoaderOptions options{.batch_size = 4,
                              .on_error = OnError::Skip,
                              .on_skip = [](auto&) {},
                              .transform = {RandomResizedCrop{8}, Normalize{}},
                              .device = device()};
  DataLoader indexed(photos, options);
  DataLoader streamed(map(counting(6), photos.make), options);
  CHECK_ERROR(streamed.fields(), "not known before its first batch");
  CHECK(epoch_values(streamed) == epoch_values(indexed));
  CHECK(streamed.statistics().samples == 5);
  CHECK(streamed.fields() == indexed.fields());
}

TEST_CASE("a resumed stream skips what the unbroken one does, and a lone bad item is replaced") {
  const Threads one(1);
  const auto records =
      map(counting(5), [](std::int64_t i) { return Record{{"x", zeros({i == 4 ? 3 : 2})}}; });
  const LoaderOptions options{.batch_size = 1,
                              .mode = Mode::Train,
                              .rank = 1,
                              .world_size = 2,
                              .on_error = OnError::Skip,
                              .on_skip = [](auto&) {}};
  DataLoader unbroken(records, options);
  for (int step = 0; step < 2; ++step) unbroken.receive();
  DataLoader resumed(records, options);
  resumed.load_state(unbroken.state());
  CHECK(unbroken.peek().indices == Integers{3});
  CHECK(resumed.peek().indices == Integers{3});

  DataLoader hopeless(map(counting(INT64_MAX), [](auto) -> int { throw Error("broken"); }),
                      {.on_error = OnError::Skip});
  CHECK_ERROR(hopeless.peek(), "too many bad samples");
}

TEST_CASE("an item that stands in for another is mapped from its first values") {
  const Threads one(1);
  const auto raise = [](Record sample) {
    failing_at({2})(sample["x"].item<int>());
    sample["x"] += 100;
    return sample;
  };
  const auto records = stream(
      [] { return [i = 0]() mutable { return std::optional(Record{{"x", full({}, i++)}}); }; });
  DataLoader loader(
      map(records, raise),
      {.batch_size = 4, .mode = Mode::Train, .on_error = OnError::Skip, .on_skip = [](auto&) {}});
  CHECK(integers(loader.peek()["x"] - 100) == loader.peek().indices);
}

TEST_CASE("a stream's filter may remember, for one pass, and its classes serve MixUp") {
  const Threads one(1);
  const auto is_new = [seen = std::set<std::int64_t>()](std::int64_t i) mutable {
    return seen.insert(i / 3).second;
  };
  DataLoader firsts(filter(counting(7), is_new));
  for (int epoch = 0; epoch < 2; ++epoch) CHECK(next_epoch(firsts) == Integers{0, 3, 6});

  auto images = map(counting(4), [](std::int64_t i) {
    return Record{{"image", zeros({1, 2, 2})}, {"label", label(i)}};
  });
  images.classes = {"a", "b", "c", "d", "e"};
  CHECK(DataLoader(images, {.transform = {MixUp{}}}).peek()["label"].shape() == Shape{4, 5});
}

TEST_CASE("lines are the same however the file was saved") {
  const TemporaryFolder folder;
  const auto lines_of = [&](const std::string& content) {
    return DataLoader(read_lines(folder.write("text", content))).peek();
  };
  for (const char* content : {"a\n\né\n", "a\r\n\r\né",
                              "\xef\xbb\xbf"
                              "a\r\ré\r"}) {
    CHECK(lines_of(content) == Lines{"a", "", "é"});
  }
  const std::string to_the_edge(65'535, 'x');  // Of what is read at a time.
  CHECK(lines_of(to_the_edge + "\r\nb\r\n") == Lines{to_the_edge, "b"});
  CHECK_ERROR(lines_of({"\xff\xfe"
                        "a\0\n\0",
                        6}),
              "is not UTF-8 text");
  CHECK_ERROR(read_lines(folder.path() / "gone"), "gone: No such file");
}

TEST_CASE("a pipe's batches come as they are written, and a silent pipe can be left") {
  const TemporaryFolder folder;
  const auto path = folder.path() / "pipe";
  REQUIRE(mkfifo(path.c_str(), 0600) == 0);
  DataLoader loader(read_lines(path), {.batch_size = 2, .workers = 3});
  std::ofstream writer(path);
  for (const char* word : {"a", "b", "c"}) {
    writer << word << '\n' << word << std::endl;  // NOLINT(performance-avoid-endl)
    CHECK(std::get<0>(loader.receive()).batch == Lines{word, word});
  }
  loader = DataLoader(read_lines(path), {.timeout = 50ms});
  CHECK_ERROR(loader.peek(), "no batch came within 0.05 s; the stream gives no item");
}

}  // namespace
}  // namespace stoker::test
