#include <stoker/dataloader/internal/prefetcher.h>

#include <algorithm>
#include <utility>

namespace stoker::detail {
namespace {

/// Waking a thread takes microseconds, so cheap batches are handed out this much work at a time.
/// More would push the batches that wait out of the cache.
constexpr std::chrono::microseconds portion_cost(80);
constexpr std::int64_t largest_portion = 256;
/// Each worker has two portions, but no fewer batches than this, to ride out uneven costs.
constexpr std::int64_t least_batches_each = 3;

/// All workers help with a batch that costs this much, or whose cost is not known yet. It then
/// comes sooner, and few batches keep many workers busy.
constexpr std::chrono::microseconds shared_cost(1000);

}  // namespace

Prefetcher::Prefetcher(int workers, const LoaderOptions& options, const Planner& planner,
                       const Pipeline& pipeline)
    : worker_count_(workers),
      most_ahead_(pipeline.batch_bytes > 0
                      ? std::max<std::int64_t>(options.prefetch_bytes / pipeline.batch_bytes, 1)
                      : INT64_MAX),
      planner_(planner),
      pipeline_(pipeline),
      horizon_(planner.batches()),
      batch_cost_(shared_cost),
      workers_(workers, options.trace, planner, pipeline) {}

void Prefetcher::restart(std::int64_t ticket) {
  stop_.request_stop();
  stop_ = {};
  ++generation_;
  cursor_ = ticket;
  ahead_.clear();
  front_is_ready_ = false;
}

void Prefetcher::submit(std::int64_t first, std::int64_t count) {
  Work work{{}, generation_, first, count, stop_.get_token()};
  const auto rows = planner_.batch_size(first);
  const auto helpers = std::min<std::int64_t>(worker_count_, rows);
  if (pipeline_.draft && helpers > 1 && batch_cost_ >= shared_cost) {
    const auto at_once = std::min(rows * (shared_cost / 4) / batch_cost_, rows / (4 * helpers));
    work.shared = std::make_shared<SharedBatch>(rows, std::max<std::int64_t>(at_once, 1));
    for (int helper = 1; helper < helpers; ++helper) workers_.submit(work);
  }
  workers_.submit(std::move(work));
}

void Prefetcher::top_up() {
  const std::int64_t workers = std::max(worker_count_, 1);
  const auto affordable = portion_cost / std::max(batch_cost_, Clock::duration(1));
  const auto wanted = worker_count_ == 0 ? 1 : std::min(affordable, most_ahead_ / (2 * workers));
  const auto portion = std::clamp<std::int64_t>(wanted, 1, largest_portion);
  const auto window = worker_count_ == 0 ? 1 : workers * std::max(2 * portion, least_batches_each);
  while (std::ssize(ahead_) + portion <= std::min(window, most_ahead_)) {
    const auto first = cursor_ + std::ssize(ahead_);
    const auto count = std::min(portion, horizon_ - first);
    if (count <= 0) break;
    submit(first, count);
    ahead_.resize(ahead_.size() + count);
  }
}

Envelope& Prefetcher::front() {
  if (ahead_.empty()) top_up();
  while (!ahead_.front()) {
    const auto started = Clock::now();
    for (auto& envelope : workers_.collect()) {
      if (envelope.generation != generation_) continue;
      batch_cost_ += (envelope.effort.total - batch_cost_) / 4;
      ahead_[envelope.ticket - cursor_] = std::move(envelope);
    }
    waited_ += Clock::now() - started;
  }
  Envelope& envelope = *ahead_.front();  // NOLINT(bugprone-unchecked-optional-access)
  auto* batch = std::get_if<Batch<AnyBatch>>(&envelope.message);
  if (!std::exchange(front_is_ready_, true) && batch != nullptr && pipeline_.deliver) {
    try {
      pipeline_.deliver(batch->batch);
    } catch (...) {
      envelope.message = Done{batch->worker, std::current_exception()};
    }
  }
  return envelope;
}

void Prefetcher::pop() {
  ahead_.pop_front();
  ++cursor_;
  front_is_ready_ = false;
  top_up();
}

}  // namespace stoker::detail
