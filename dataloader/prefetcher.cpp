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

}  // namespace

Prefetcher::Prefetcher(int workers, std::int64_t prefetch_bytes, const Planner& planner,
                       const Pipeline& pipeline)
    : worker_count_(workers),
      most_ahead_(pipeline.batch_bytes > 0
                      ? std::max<std::int64_t>(prefetch_bytes / pipeline.batch_bytes, 1)
                      : INT64_MAX),
      pipeline_(pipeline),
      horizon_(planner.batches()),
      workers_(workers, planner, pipeline) {}

void Prefetcher::restart(std::int64_t ticket) {
  stop_.request_stop();
  stop_ = {};
  ++generation_;
  cursor_ = ticket;
  ahead_.clear();
  front_is_ready_ = false;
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
    workers_.submit({{}, generation_, first, count, stop_.get_token()});
    ahead_.resize(ahead_.size() + count);
  }
}

Envelope& Prefetcher::front() {
  if (ahead_.empty()) top_up();
  while (!ahead_.front()) {
    const auto started = Clock::now();
    for (auto& envelope : workers_.collect()) {
      if (envelope.generation != generation_) continue;
      batch_cost_ += (envelope.cost - batch_cost_) / 4;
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
