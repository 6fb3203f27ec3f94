#include <stoker/dataloader/engine.h>
#include <stoker/dataloader/internal/meter.h>
#include <stoker/dataloader/internal/prefetcher.h>
#include <stoker/dataloader/internal/saved_state.h>
#include <stoker/dataset/index_map.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/internal/forks.h>

#include <format>

namespace stoker::detail {

void check_epoch(std::int64_t epoch) {
  if (epoch < 0 || epoch > most_samples) {
    fail("the epoch is {} and must be from 0 to {}", epoch, most_samples);
  }
}

struct Engine::State {
  State(Blueprint plan, const Cursor& start)
      : blueprint(std::move(plan)),
        rules(std::make_shared<const Rules>(blueprint)),
        planner(rules),
        prefetcher(rules, planner),
        meter(rules->options.trace) {
    go_to(start);
  }

  bool has_lost_its_threads() const { return forks != fork_count() && prefetcher.has_threads(); }
  std::int64_t epoch() const { return in_pass ? delivered.epoch : next.epoch; }

  const StateFormat& format() {
    std::call_once(has_format, [&] { made_format = std::make_unique<StateFormat>(*rules); });
    return *made_format;
  }

  void go_to(const Cursor& cursor) {
    meter.end_pass();
    in_pass = false;
    prefetcher.restart(delivered = next = cursor);
  }

  void leave_pass() {
    if (!std::exchange(in_pass, false)) return;
    meter.end_pass();
    prefetcher.next_epoch();
  }

  /// Adds a step's skipped samples to `count` and tells of each. Throws if they are too many.
  void count_skipped(const Envelope& envelope, std::int64_t& count,
                     const std::function<void(const SampleError&)>& tell) const {
    constexpr std::int64_t least_stream = 1000;  // Or a first bad item would be a share of 1.
    if (!envelope.notes) return;
    const Progress& reached = std::get<0>(envelope.message).progress;
    const auto most = rules->most_skipped(
        rules->is_stream() ? std::max(reached.items_done, least_stream) : reached.items_total);
    for (const auto& error : envelope.notes->skipped) {
      try {
        std::rethrow_exception(error);
      } catch (const SampleError& bad) {
        if (++count > most) {
          std::throw_with_nested(
              Error(std::format("too many bad samples: {} may be skipped in an epoch (see "
                                "max_bad_share), and one more is {}",
                                most, bad.what())));
        }
        tell(bad);
      }
    }
  }

  /// The next batch, or the `Done` that ends the pass.
  Message<AnyBatch> take(const std::stop_token& stop) {
    while (Envelope* envelope = prefetcher.front(stop)) {
      Message<AnyBatch> message = std::move(envelope->message);
      const auto* batch = std::get_if<Batch<AnyBatch>>(&message);
      if (batch == nullptr) return message;
      count_skipped(*envelope, skipped, rules->options.on_skip);
      auto after = std::move(envelope->after);
      if (after) meter.count(*envelope, prefetcher.waited());
      prefetcher.pop();
      if (!after) continue;
      delivered = std::move(*after);
      progress = batch->progress;
      last_worker = batch->worker;
      if (batch->batch) return message;
    }
    delivered = next;
    return Done{last_worker};
  }

  Blueprint blueprint;
  std::shared_ptr<const Rules> rules;
  Planner planner;
  Prefetcher prefetcher;
  Meter meter;
  std::once_flag has_format;
  std::unique_ptr<StateFormat> made_format;
  int forks = fork_count();

  Cursor next;
  Cursor delivered;
  Progress progress;
  std::uint64_t pass = 0;
  bool in_pass = false;
  std::int64_t skipped = 0;  // In this pass.
  int last_worker = 0;
};

Engine::Engine(Blueprint blueprint, const Cursor& start)
    : state_(std::make_unique<State>(std::move(blueprint), start)) {}

Engine::~Engine() {
  // Threads that the fork left behind cannot be joined, and may have held locks.
  if (state_->has_lost_its_threads()) std::ignore = state_.release();
}

Engine::State& Engine::live() const {
  if (state_->has_lost_its_threads()) {
    fail(
        "this loader's workers were left behind by fork; make a new loader in the child, and give "
        "it this one's state()");
  }
  state_->forks = fork_count();
  return *state_;
}

const Blueprint& Engine::blueprint() const { return state_->blueprint; }
const Pipeline& Engine::pipeline() const { return *state_->rules->pipeline; }
const Rules& Engine::rules() const { return *state_->rules; }
std::int64_t Engine::batches() const { return live().planner.count(state_->epoch()).batches; }
std::int64_t Engine::items() const { return live().planner.count(state_->epoch()).samples; }
int Engine::workers() const { return state_->prefetcher.workers(); }
const Progress& Engine::progress() const { return state_->progress; }
const Cursor& Engine::next_start() const { return state_->next; }
const Cursor& Engine::delivered() const { return state_->delivered; }

LoaderStatistics Engine::statistics() const {
  LoaderStatistics statistics = state_->meter.statistics();
  statistics.workers = workers();
  pipeline().add_statistics(statistics);
  return statistics;
}

void Engine::write_trace(const std::filesystem::path& path) const {
  state_->meter.write_trace(path);
}

void Engine::set_epoch(std::int64_t epoch) {
  auto& s = live();
  check_epoch(epoch);
  const bool stays = !s.in_pass && s.next.epoch == epoch;
  // What was read of a stream may not be there to read again.
  if (stays && s.rules->is_stream()) {
    s.delivered = s.next;
    return;
  }
  s.planner.forget();
  s.go_to(stays ? s.next : Cursor{epoch});
}

std::string Engine::state_at(const Cursor& cursor) const { return state_->format().write(cursor); }

void Engine::go_to(const Cursor& cursor) { live().go_to(cursor); }

void Engine::load_state(std::string_view text) {
  auto& s = live();
  const Cursor cursor = s.format().read(text);
  s.planner.forget();
  if (cursor.step > 0) s.planner.plan(cursor);  // It throws if the cursor does not fit.
  s.go_to(cursor);
}

std::shared_ptr<Engine> Engine::to_device(Device device) const {
  Blueprint moved = blueprint();
  moved.options.device = device;
  return std::make_shared<Engine>(std::move(moved), next_start());
}

std::shared_ptr<Engine> Engine::slice(std::int64_t start, std::int64_t stop) const {
  const Rules& rules = this->rules();
  if (rules.is_stream() || rules.sampler != nullptr) {
    fail("a loader with a stream, a sampler or a mixture cannot be sliced; slice its data instead");
  }
  const auto kept = IndexMap::slicing(rules.samples, start, stop, 1);
  if (kept.size == 0) {
    fail("the slice from {} to {} of {} samples is empty", start, stop, rules.samples);
  }
  Blueprint part = blueprint();
  const auto first = rules.first_index + kept.old_index(0);
  part.range = {first, first + kept.size};
  return std::make_shared<Engine>(std::move(part), Cursor{next_start().epoch});
}

std::uint64_t Engine::begin_pass() {
  auto& s = live();
  s.leave_pass();
  s.delivered = std::exchange(s.next, {s.next.epoch + 1});
  s.progress = {s.delivered.epoch};
  s.skipped = 0;
  s.in_pass = true;
  s.prefetcher.allow_look_ahead();
  s.meter.begin_pass();
  return ++s.pass;
}

void Engine::end_pass(std::uint64_t pass) {
  if (pass == state_->pass && !state_->has_lost_its_threads()) state_->leave_pass();
}

Message<AnyBatch> Engine::receive(std::uint64_t pass, const std::stop_token& stop) {
  auto& s = live();
  if (!s.in_pass || pass != s.pass) {
    fail("this pass over the loader was ended by a later one; make a second loader to nest loops");
  }
  Message<AnyBatch> message;
  try {
    message = s.take(stop);
  } catch (...) {
    message = Done{s.last_worker, std::current_exception()};
  }
  if (std::holds_alternative<Done>(message)) s.leave_pass();
  return message;
}

Message<AnyBatch> Engine::receive() {
  return receive(state_->in_pass ? state_->pass : begin_pass());
}

const AnyBatch& Engine::peek() {
  auto& s = live();
  std::int64_t passed_over = 0;
  // A pass that was restored may have nothing left.
  const Envelope* envelope =
      s.prefetcher.peek(s.in_pass || s.next.step > 0, [&](const Envelope& empty) {
        s.count_skipped(empty, passed_over, [](const SampleError&) {});
      });
  if (envelope == nullptr) fail("there is no batch to peek at: this rank gets no samples");
  if (const auto* done = std::get_if<Done>(&envelope->message)) std::rethrow_exception(done->error);
  return std::get<Batch<AnyBatch>>(envelope->message).batch;
}

}  // namespace stoker::detail
