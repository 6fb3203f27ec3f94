#include <stoker/dataloader/internal/workers.h>

#include <blockingconcurrentqueue.h>
#include <pthread.h>

#include <iterator>
#include <thread>
#include <utility>

namespace stoker::detail {
namespace {

template <class T>
using Queue = moodycamel::BlockingConcurrentQueue<T>;

/// How long a finished batch may wait to be sent together with the next ones.
constexpr std::chrono::microseconds longest_hold(500);

class Worker {
 public:
  Worker(int number, bool traces, const Planner& planner, const Pipeline& pipeline,
         Queue<Envelope>& messages)
      : number_(number),
        traces_(traces),
        planner_(planner),
        pipeline_(pipeline),
        messages_(messages),
        token_(messages) {}

  void perform(const Work& work) {
    work.shared ? help(work, *work.shared) : make_alone(work);
    send(work);
  }

 private:
  /// Runs `step`, which started at `start`, and adds its costs to the envelope. Gives its end.
  template <class Step>
  Clock::time_point timed(Envelope& envelope, Clock::time_point start, const Step& step) {
    Span span{"batch", number_, envelope.ticket, start, {}};
    const StageLog log(envelope.effort, traces_ ? &envelope.spans : nullptr, span);
    try {
      step();
    } catch (...) {
      envelope.message = Done{number_, std::current_exception()};
    }
    span.length = Clock::now() - start;
    envelope.effort.total += span.length;
    if (traces_) envelope.spans.push_back(span);
    return start + span.length;
  }

  void enclose(Envelope& envelope, AnyBatch batch) const {
    envelope.message = Batch<AnyBatch>{number_, planner_.sequence(envelope.ticket),
                                       std::move(batch), planner_.progress(envelope.ticket)};
  }

  AnyBatch make(std::int64_t ticket, const std::stop_token& stop) {
    const BatchPlan plan = planner_.plan(ticket, indices_);
    if (pipeline_.draft) {
      const auto draft = pipeline_.draft(plan);
      draft->fill(0, std::ssize(indices_), stop);
      return stop.stop_requested() ? nullptr : draft->finish();
    }
    if (!make_batch_) make_batch_ = pipeline_.start_worker();
    return make_batch_(indices_, stop);
  }

  void make_alone(const Work& work) {
    auto now = Clock::now();
    auto last_sent = now;
    for (auto ticket = work.first_ticket; ticket < work.first_ticket + work.count; ++ticket) {
      if (work.stop.stop_requested()) break;
      Envelope& envelope = finished_.emplace_back(Envelope{{}, work.generation, ticket});
      now = timed(envelope, now, [&] { enclose(envelope, make(ticket, work.stop)); });
      if (std::holds_alternative<Done>(envelope.message)) break;
      if (now - last_sent > longest_hold) {
        send(work);
        last_sent = now = Clock::now();
      }
    }
  }

  /// Fills rows until none is left. The last helper to leave sends the message.
  void help(const Work& work, SharedBatch& batch) {
    Envelope envelope{{}, work.generation, work.first_ticket};
    std::unique_lock lock(batch.mutex);
    if (batch.claimed >= batch.rows || work.stop.stop_requested()) return;
    ++batch.helpers;
    std::int64_t first = 0;
    timed(envelope, Clock::now(), [&] {
      if (!batch.draft) batch.draft = pipeline_.draft(planner_.plan(envelope.ticket, indices_));
      while (batch.claimed < batch.rows && !work.stop.stop_requested()) {
        first = std::exchange(batch.claimed, batch.claimed + batch.rows_at_once);
        lock.unlock();
        batch.draft->fill(first, std::min(first + batch.rows_at_once, batch.rows), work.stop);
        lock.lock();
      }
    });
    if (!lock) lock.lock();
    batch.claimed = batch.rows;
    if (const auto error = std::get<Done>(envelope.message).error;
        error && first < batch.error_row) {
      batch.error = error;
      batch.error_row = first;
    }
    batch.effort += envelope.effort;
    batch.spans.insert(batch.spans.end(), envelope.spans.begin(), envelope.spans.end());
    if (--batch.helpers > 0) return;

    const auto draft = std::move(batch.draft);
    envelope.effort = batch.effort;
    envelope.spans = std::move(batch.spans);
    envelope.message = Done{number_, std::exchange(batch.error, nullptr)};
    lock.unlock();
    if (batch.error_row == INT64_MAX && !work.stop.stop_requested()) {
      timed(envelope, Clock::now(), [&] { enclose(envelope, draft->finish()); });
    }
    finished_.push_back(std::move(envelope));
  }

  void send(const Work& work) {
    if (!finished_.empty() && !work.stop.stop_requested() &&
        !messages_.enqueue_bulk(token_, std::make_move_iterator(finished_.begin()),
                                finished_.size())) {
      throw std::bad_alloc();
    }
    finished_.clear();
  }

  int number_;
  bool traces_;
  const Planner& planner_;
  const Pipeline& pipeline_;
  Queue<Envelope>& messages_;
  moodycamel::ProducerToken token_;
  MakeBatch make_batch_;
  std::vector<std::int64_t> indices_;
  std::vector<Envelope> finished_;
};

}  // namespace

struct Workers::Shared {
  Queue<Work> work;  // Work of no batches tells a thread to end.
  Queue<Envelope> messages;
  moodycamel::ProducerToken work_token{work};
  std::vector<Envelope> collected;
  std::unique_ptr<Worker> own_worker;
  std::vector<std::thread> threads;

  ~Shared() {
    for (std::size_t i = 0; i < threads.size(); ++i) work.enqueue(work_token, {});
    for (auto& thread : threads) thread.join();
  }
};

Workers::Workers(int count, bool traces, const Planner& planner, const Pipeline& pipeline)
    : shared_(std::make_unique<Shared>()) {
  if (count == 0) {
    shared_->own_worker = std::make_unique<Worker>(0, traces, planner, pipeline, shared_->messages);
  }
  for (int number = 0; number < count; ++number) {
    shared_->threads.emplace_back([number, traces, &planner, &pipeline, &shared = *shared_] {
      pthread_setname_np(pthread_self(), "stoker-worker");
      Worker worker(number, traces, planner, pipeline, shared.messages);
      for (Work work; shared.work.wait_dequeue(work), work.count > 0;) worker.perform(work);
    });
  }
}

Workers::~Workers() = default;

void Workers::submit(Work work) {
  if (!shared_->work.enqueue(shared_->work_token, std::move(work))) throw std::bad_alloc();
}

std::span<Envelope> Workers::collect() {
  constexpr std::size_t most_at_once = 1 << 30;  // All, so that stale ones cannot pile up.
  for (Work work; shared_->own_worker && shared_->work.try_dequeue(work);) {
    shared_->own_worker->perform(work);
  }
  shared_->collected.clear();
  shared_->messages.wait_dequeue_bulk(std::back_inserter(shared_->collected), most_at_once);
  return shared_->collected;
}

}  // namespace stoker::detail
