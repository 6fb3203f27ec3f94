// What the loader itself costs: resuming, handing over, tuning its workers, and each kind of
// source.
//
//   loader_costs [resume] [hand-over] [waiting] [sources]   by default all

#include <stoker/dataset/internal/stages.h>
#include <stoker/loader.h>

#include <print>
#include <thread>

namespace {

using namespace stoker;
using namespace std::chrono_literals;

struct Numbers {
  std::int64_t count;
  std::chrono::microseconds wait = {};

  std::int64_t size() const { return count; }
  std::int64_t get(std::int64_t index) const {
    if (wait > 0us) std::this_thread::sleep_for(wait);
    return index;
  }
};

double seconds_since(Clock::time_point start) { return in_seconds(Clock::now() - start); }

template <class Measure>
double median_of_three(const Measure& measure) {
  std::array results{measure(), measure(), measure()};
  std::ranges::sort(results);
  return results[1];
}

/// Samples a second, from a new loader's start.
template <class T>
double rate_of(DataLoader<T> loader, double seconds) {
  const auto start = Clock::now();
  for (std::int64_t messages = 0; ++messages % 16 != 0 || seconds_since(start) < seconds;) {
    const auto message = loader.receive();
    if (const auto* done = std::get_if<Done>(&message); done && done->error) {
      std::rethrow_exception(done->error);
    }
  }
  return static_cast<double>(loader.statistics().samples) / seconds_since(start);
}

/// It comes first, since it reads the process's peak memory.
void resume() {
  const Numbers numbers{100'000'000};
  const LoaderOptions options{.batch_size = 100, .shuffle = true};
  DataLoader loader(numbers, options);
  while (loader.progress().share() < 0.9) loader.receive();
  const auto start = Clock::now();
  DataLoader resumed(numbers, options);
  resumed.load_state(loader.state());
  const auto first = resumed.peek();
  const double seconds = seconds_since(start);
  if (first != loader.peek()) throw Error("the resumed loader gives another batch");
  std::print("From a state at 90% of 100 million to the first batch: {:.2f} ms\n", 1e3 * seconds);
  std::print("Peak memory of the process, which shuffled those: {:.1f} MB\n",
             static_cast<double>(peak_memory_bytes()) / 1e6);
}

void hand_over() {
  for (const std::optional<int> workers : {std::optional<int>(), {0}, {1}, {2}, {16}}) {
    const auto cost = [&](const auto& data) {
      return 1e6 / median_of_three([&] {
               return rate_of(
                   DataLoader(data, {.batch_size = 1, .shuffle = true, .workers = workers}), 1);
             });
    };
    std::print("A batch of one number, workers {}: {:.2f} us; as a tensor: {:.2f} us\n",
               workers ? std::to_string(*workers) : "default", cost(Numbers{1 << 20}),
               cost(from_tensors({{"x", arange(1 << 20)}})));
  }
}

void waiting() {
  const auto rate = [](std::optional<int> workers) {
    return median_of_three([&] {
      return rate_of(DataLoader(Numbers{1 << 30, 5ms}, {.shuffle = true, .workers = workers}), 4);
    });
  };
  double best = 0;
  for (const int workers : {16, 64, 256, 512, max_threads}) {
    const double fixed = rate(workers);
    best = std::max(best, fixed);
    std::print("5 ms of waiting a sample, workers {}: {:.0f} samples/s\n", workers, fixed);
  }
  const double tuned = rate(std::nullopt);
  std::print("By default: {:.0f} samples/s, {:.0f}% of the best\n", tuned, 100 * tuned / best);
}

void sources() {
  const auto show = [](const char* name, const auto& data, LoaderOptions options) {
    options.shuffle = true;
    std::print("{}: {:.0f} samples/s\n", name,
               median_of_three([&] { return rate_of(DataLoader(data, options), 1); }));
  };
  const Dataset rows = from_tensors({{"x", zeros({200'000, 16})}, {"label", arange(200'000)}});
  show("Rows of 16 floats", rows, {.batch_size = 128});
  show("The same, skipping", rows, {.batch_size = 128, .on_error = OnError::Skip});
  show("The same, split at random", random_split(rows, {0.9, 0.1})[0], {.batch_size = 128});
  show("The same, concatenated", concatenate(rows, rows), {.batch_size = 128});
  show("The same, mixed", mix({rows, rows, rows}, {1, 2, 3}), {.batch_size = 128});
  show("The same, weighted", rows, {.batch_size = 128, .sampler = balanced_sampler(rows)});
  show("The same, in windows of 32", sliding_windows(rows, 32), {.batch_size = 128});

  const Tensor tokens = arange(512);
  const auto text = [&](std::int64_t i) {
    return Record{{"tokens", tokens.slice(0, 0, 1 + Random(i).below(512))}};
  };
  const auto texts = map(Numbers{200'000}, text);
  show("Up to 512 tokens, padded", texts, {.sequences = Sequences{}});
  show("The same, by token budget", texts, {.sequences = Sequences{.token_budget = 8192}});
  show("The same, packed", texts, {.batch_size = 8, .sequences = Sequences{.pack_length = 1024}});
  const auto endless =
      stream([] { return [next = std::int64_t{0}]() mutable { return std::optional(next++); }; });
  show("The same, packed from a stream", map(endless, text),
       {.batch_size = 8, .sequences = Sequences{.pack_length = 1024}});
  show("A stream of numbers", endless, {.batch_size = 128});

  std::print("Rows of 16 floats, dealt to two devices: {:.0f} samples/s\n", median_of_three([&] {
               MultiDeviceIterator devices(
                   DataLoader(repeat(rows, 5), {.batch_size = 128, .shuffle = true}),
                   {Device(), Device()});
               const auto start = Clock::now();
               while (devices.next_all()) continue;
               return 5 * static_cast<double>(rows.size()) / seconds_since(start);
             }));
}

}  // namespace

int main(int count, char** arguments) try {
  const std::vector<std::string_view> wanted(arguments + 1, arguments + count);
  for (const auto& [name, run] : {std::pair{"resume", &resume},
                                  {"hand-over", &hand_over},
                                  {"waiting", &waiting},
                                  {"sources", &sources}}) {
    if (wanted.empty() || std::ranges::count(wanted, name) > 0) run();
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
