#include <stoker/dataloader/internal/workers.h>
#include <stoker/device/internal/fail.h>

#include <blockingconcurrentqueue.h>
#include <pthread.h>

#include <iterator>

namespace stoker::detail {

struct Workers::Shared {
  std::shared_ptr<const Rules> rules;
  moodycamel::BlockingConcurrentQueue<Work> work = decltype(work)();
  moodycamel::BlockingConcurrentQueue<Envelope> answers = decltype(answers)();
  /// With one producer, work is claimed in order, which sequential plans count on.
  moodycamel::ProducerToken work_token{work};

  Worker::Send sender() {
    return [this, token = std::make_shared<moodycamel::ProducerToken>(answers)](auto& envelopes) {
      if (!answers.enqueue_bulk(*token, std::make_move_iterator(envelopes.begin()),
                                envelopes.size())) {
        throw std::bad_alloc();
      }
    };
  }

  void serve(int number) {
    pthread_setname_np(pthread_self(), "stoker-worker");
    Worker worker(number, *rules, sender());
    while (true) {
      Work next;
      work.wait_dequeue(next);
      if (!next.plan) return;
      worker.perform(next);
    }
  }
};

Workers::Workers(std::shared_ptr<const Rules> rules) : shared_(new Shared{std::move(rules)}) {}

Workers::~Workers() {
  for (; count_ > 0; --count_) shared_->work.enqueue(shared_->work_token, {});
  const Rules& rules = *shared_->rules;
  const std::chrono::duration<double> moment(0.1);
  const auto deadline = Clock::now() + (has_timed_out_ ? moment : rules.options.timeout);
  for (auto& [thread, has_left] : seats_) {
    while (rules.has_timeout() && !*has_left && Clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    if (thread.joinable()) rules.has_timeout() && !*has_left ? thread.detach() : thread.join();
  }
}

void Workers::add_thread() {
  auto seat = std::ranges::find_if(seats_, [](const Seat& s) { return s.has_left->load(); });
  if (seat == seats_.end()) {
    seat = seats_.insert(seat, {{}, std::make_shared<std::atomic<bool>>(true)});
  }
  if (seat->thread.joinable()) seat->thread.join();
  auto has_left = std::make_shared<std::atomic<bool>>();
  seat->thread = std::thread([shared = shared_, number = seat - seats_.begin(), has_left] {
    shared->serve(static_cast<int>(number));
    *has_left = true;
  });
  seat->has_left = std::move(has_left);
}

void Workers::resize(int count) {
  for (; count_ > count; --count_) submit({});
  try {
    for (; count_ < count; ++count_) add_thread();
  } catch (const std::system_error& error) {
    if (count_ == 0) fail("cannot start a worker: {}", error.what());
  }
}

void Workers::submit(Work work) {
  if (!shared_->work.enqueue(shared_->work_token, std::move(work))) throw std::bad_alloc();
}

std::span<Envelope> Workers::collect(std::optional<Clock::time_point> deadline) {
  constexpr std::size_t most_at_once = 1 << 30;  // All, so that stale ones cannot pile up.
  collected_.clear();
  if (count_ == 0) {
    if (!own_worker_) {
      own_worker_.emplace(0, *shared_->rules, [this](auto& envelopes) {
        std::ranges::move(envelopes, std::back_inserter(collected_));
      });
    }
    for (Work work; shared_->work.try_dequeue(work);) own_worker_->perform(work);
  } else if (deadline || has_interrupt_check()) {
    for (const auto end = deadline.value_or(Clock::time_point::max());; check_interrupt()) {
      const auto left = std::clamp<Clock::duration>(end - Clock::now(), {}, interrupt_interval);
      if (shared_->answers.wait_dequeue_bulk_timed(std::back_inserter(collected_), most_at_once,
                                                   left) > 0)
        break;
      if (left == Clock::duration::zero()) {
        has_timed_out_ = true;
        break;
      }
    }
  } else {
    shared_->answers.wait_dequeue_bulk(std::back_inserter(collected_), most_at_once);
  }
  return collected_;
}

void Workers::wake() {
  moodycamel::ProducerToken token(shared_->answers);
  shared_->answers.enqueue(token, Envelope{{}, -1});
}

}  // namespace stoker::detail
