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
  Worker(int number, const Planner& planner, const Pipeline& pipeline, Queue<Envelope>& messages)
      : number_(number),
        planner_(planner),
        pipeline_(pipeline),
        messages_(messages),
        token_(messages) {}

  void perform(const Work& work) {
    auto now = Clock::now();
    auto last_sent = now;
    for (auto ticket = work.first_ticket; ticket < work.first_ticket + work.count; ++ticket) {
      if (work.stop.stop_requested()) break;
      auto message = make(ticket, work.stop);
      const bool failed = std::holds_alternative<Done>(message);
      const auto started = std::exchange(now, Clock::now());
      finished_.push_back({{}, work.generation, ticket, now - started, std::move(message)});
      if (failed) break;
      if (now - last_sent > longest_hold) {
        send(work);
        last_sent = now = Clock::now();
      }
    }
    send(work);
  }

 private:
  Message<AnyBatch> make(std::int64_t ticket, const std::stop_token& stop) {
    try {
      if (!make_batch_) make_batch_ = pipeline_.start_worker();
      planner_.plan(ticket, indices_);
      return Batch<AnyBatch>{number_, planner_.sequence(ticket), make_batch_(indices_, stop),
                             planner_.progress(ticket)};
    } catch (...) {
      return Done{number_, std::current_exception()};
    }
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

Workers::Workers(int count, const Planner& planner, const Pipeline& pipeline)
    : shared_(std::make_unique<Shared>()) {
  if (count == 0)
    shared_->own_worker = std::make_unique<Worker>(0, planner, pipeline, shared_->messages);
  for (int number = 0; number < count; ++number) {
    shared_->threads.emplace_back([number, &planner, &pipeline, &shared = *shared_] {
      pthread_setname_np(pthread_self(), "stoker-worker");
      Worker worker(number, planner, pipeline, shared.messages);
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
