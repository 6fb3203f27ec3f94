#include <stoker/dataloader/engine.h>
#include <stoker/dataloader/internal/meter.h>
#include <stoker/dataloader/internal/prefetcher.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <algorithm>

namespace stoker::detail {
namespace {

int checked_workers(const LoaderOptions& options) {
  const int workers = options.workers.value_or(std::min(thread_budget(), 16));
  if (workers < 0 || workers > max_threads) {
    fail("the number of workers is {} and must be from 0 to {}", workers, max_threads);
  }
  return workers;
}

}  // namespace

struct Engine::State {
  State(Pipeline steps, const LoaderOptions& options)
      : pipeline(std::move(steps)),
        planner(pipeline.samples, options),
        workers(checked_workers(options)),
        prefetcher(workers, options, planner, pipeline),
        meter(workers, options.trace),
        progress{.items_total = planner.items()} {}

  bool has_batches_left() const { return progress.items_done < progress.items_total; }

  /// Points the workers at the next epoch. After a whole pass they are in it already.
  void leave_pass() {
    meter.end_pass();
    in_pass = false;
    const auto first = planner.first_ticket(next_epoch);
    if (prefetcher.cursor() != first) prefetcher.restart(first);
  }

  /// Workers read on into the next epoch, and no further.
  void set_next_epoch(std::int64_t epoch) {
    prefetcher.set_horizon(planner.first_ticket(epoch) + planner.batches());
    next_epoch = epoch;
  }

  Pipeline pipeline;
  Planner planner;
  int workers;
  Prefetcher prefetcher;
  Meter meter;
  Progress progress;
  std::int64_t next_epoch = 0;
  std::uint64_t pass = 0;
  bool in_pass = false;
  int last_worker = 0;
};

Engine::Engine(Pipeline pipeline, const LoaderOptions& options)
    : state_(std::make_unique<State>(std::move(pipeline), options)) {}

Engine::~Engine() = default;

std::int64_t Engine::batches() const { return state_->planner.batches(); }
std::int64_t Engine::items() const { return state_->planner.items(); }
int Engine::workers() const { return state_->workers; }
const Progress& Engine::progress() const { return state_->progress; }
const std::vector<Field>& Engine::fields() const { return state_->pipeline.fields; }
std::int64_t Engine::next_epoch() const { return state_->next_epoch; }

LoaderStatistics Engine::statistics() const {
  LoaderStatistics statistics = state_->meter.statistics();
  if (state_->pipeline.add_statistics) state_->pipeline.add_statistics(statistics);
  return statistics;
}

void Engine::write_trace(const std::filesystem::path& path) const {
  state_->meter.write_trace(path);
}

void Engine::set_epoch(std::int64_t epoch) {
  state_->set_next_epoch(epoch);
  state_->meter.end_pass();
  state_->in_pass = false;
  state_->prefetcher.restart(state_->planner.first_ticket(epoch));
}

std::uint64_t Engine::begin_pass() {
  auto& s = *state_;
  s.leave_pass();
  s.progress = {s.next_epoch, 0, items()};
  s.set_next_epoch(s.next_epoch + 1);
  s.in_pass = true;
  s.meter.begin_pass();
  return ++s.pass;
}

void Engine::end_pass(std::uint64_t pass) {
  if (state_->in_pass && pass == state_->pass) state_->leave_pass();
}

Message<AnyBatch> Engine::receive(std::uint64_t pass) {
  auto& s = *state_;
  if (!s.in_pass || pass != s.pass) {
    fail("this pass over the loader was ended by a later one; make a second loader to nest loops");
  }
  if (!s.has_batches_left()) {
    s.leave_pass();
    return Done{s.last_worker};
  }
  Envelope envelope = std::move(s.prefetcher.front());

  if (const auto* batch = std::get_if<Batch<AnyBatch>>(&envelope.message)) {
    s.meter.count(envelope, batch->progress.items_done - s.progress.items_done,
                  s.prefetcher.waited());
    s.progress = batch->progress;
    s.last_worker = batch->worker;
    s.prefetcher.pop();
  } else {
    s.leave_pass();
  }
  return std::move(envelope.message);
}

Message<AnyBatch> Engine::receive() {
  return receive(state_->in_pass ? state_->pass : begin_pass());
}

const AnyBatch& Engine::peek() {
  const auto& message = state_->prefetcher.front().message;
  if (const auto* done = std::get_if<Done>(&message)) std::rethrow_exception(done->error);
  return std::get<Batch<AnyBatch>>(message).batch;
}

}  // namespace stoker::detail
