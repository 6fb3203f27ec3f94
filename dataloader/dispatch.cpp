#include <stoker/dataloader/internal/dispatch.h>
#include <stoker/device/internal/fail.h>

#include <format>

namespace stoker::detail {

Dispatch::Dispatch(Engine& engine, const std::vector<Target>& targets,
                   const MultiDeviceOptions& options, const std::vector<std::int64_t>& taken)
    : engine_(engine),
      options_(options),
      pass_(engine.begin_pass()),
      has_work_(targets.size()),
      cursors_{engine.delivered()},
      statistics_(engine.statistics()) {
  for (std::size_t i = 0; i < targets.size(); ++i) lanes_.push_back({targets[i], taken[i]});
  threads_.emplace_back([this](const std::stop_token& stop) { deal(stop); });
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    threads_.emplace_back([this, i](const std::stop_token& stop) { carry(i, stop); });
  }
}

void Dispatch::stop() {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(is_stopped_, true)) return;
  }
  has_answer_.notify_all();
  threads_.clear();
  engine_.end_pass(pass_);
}

void Dispatch::deal(const std::stop_token& stop) {
  std::optional<Done> end;
  while (!end) {
    std::vector<AnyBatch> round;
    Cursor after;
    while (!end && round.size() < lanes_.size()) {
      auto message = engine_.receive(pass_, stop);
      if (auto* batch = std::get_if<Batch<AnyBatch>>(&message)) {
        round.push_back(std::move(batch->batch));
        after = engine_.delivered();
      } else {
        end = std::move(std::get<Done>(message));
      }
    }
    if (end && !end->error && options_.tail == Tail::Drop) {
      if (!round.empty() && after.step == std::ssize(round)) {
        end->error = std::make_exception_ptr(Error(
            std::format("dropping the tail leaves nothing: an epoch has {} batches for {} devices",
                        round.size(), lanes_.size())));
      }
      round.clear();
    }
    if (end && !end->error && options_.tail == Tail::Repeat && !round.empty()) {
      for (std::size_t i = 0; round.size() < lanes_.size(); ++i) round.push_back(round[i]);
    }
    if (!round.empty() && !put_round(round, after, stop)) return;
  }
  const std::scoped_lock lock(mutex_);
  end_ = std::move(end);
  statistics_ = engine_.statistics();
  has_answer_.notify_all();
}

bool Dispatch::put_round(const std::vector<AnyBatch>& round, const Cursor& after,
                         const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!has_room_.wait(lock, stop, [&] { return full_lane() == nullptr; })) return false;
  const auto number = first_round_ + std::ssize(cursors_) - 1;
  for (std::size_t i = 0; i < round.size(); ++i) {
    if (number >= lanes_[i].taken) lanes_[i].on_host.push_back(round[i]);
  }
  cursors_.push_back(after);
  progress_ = engine_.progress();
  last_move_ = Clock::now();
  statistics_ = engine_.statistics();
  const bool is_held_up =
      std::ranges::any_of(lanes_, [](const Lane& lane) { return lane.error != nullptr; });
  lock.unlock();
  for (auto& has_work : has_work_) has_work.notify_one();
  if (is_held_up) has_answer_.notify_all();
  return !stop.stop_requested();
}

void Dispatch::carry(std::size_t device, const std::stop_token& stop) {
  Lane& lane = lanes_[device];
  std::unique_lock lock(mutex_);
  const auto has_work = [&] {
    return !lane.on_host.empty() && std::ssize(lane.on_device) < options_.device_prefetch;
  };
  while (!lane.error && has_work_[device].wait(lock, stop, has_work) && !stop.stop_requested()) {
    const AnyBatch batch = lane.on_host.front();
    lock.unlock();
    try {
      AnyBatch sent = lane.target.courier.send(batch);
      lock.lock();
      lane.on_device.push_back(std::move(sent));
      lane.on_host.pop_front();
      last_move_ = Clock::now();
    } catch (...) {
      if (!lock) lock.lock();
      lane.error = std::current_exception();
    }
    const bool has_room = full_lane() == nullptr;
    lock.unlock();
    has_answer_.notify_all();
    if (has_room) has_room_.notify_one();
    lock.lock();
  }
}

const Dispatch::Lane* Dispatch::full_lane() const {
  const auto full = std::ranges::find_if(
      lanes_, [&](const Lane& lane) { return std::ssize(lane.on_host) >= options_.host_buffer; });
  return full != lanes_.end() ? &*full : nullptr;
}

std::exception_ptr Dispatch::error_for(const Lane& lane) const {
  if (!lane.on_device.empty()) return nullptr;
  if (lane.on_host.empty() && end_) return end_->error;
  // A device that has failed takes no more, so it would hold the others up for ever.
  const Lane* cause = lane.on_host.empty() ? full_lane() : &lane;
  return cause != nullptr ? cause->error : nullptr;
}

void Dispatch::throw_if_stalled(std::span<const Lane> wanted) const {
  const auto refuse = [&](const Lane& lane, const char* what) {
    throw TimeoutError(std::format("device {} ({}) has stalled for {:g} s: {}",
                                   &lane - lanes_.data(), to_string(lane.target.device),
                                   options_.timeout.count(), what));
  };
  for (const Lane& lane : wanted) {
    if (lane.on_device.empty() && !lane.on_host.empty()) {
      refuse(lane, "a transfer to it has not ended");
    }
  }
  if (const Lane* full = full_lane()) {
    refuse(*full, "its buffers are full, and the other devices get no more until it takes a batch");
  }
}

void Dispatch::wait_for(std::span<const Lane> wanted, std::unique_lock<std::mutex>& lock) {
  const auto is_ready = [&](const Lane& lane) {
    if (const auto error = error_for(lane)) std::rethrow_exception(error);
    return !lane.is_claimed && (!lane.on_device.empty() || (lane.on_host.empty() && end_));
  };
  const auto patience = std::chrono::duration_cast<Clock::duration>(options_.timeout);
  for (auto since = Clock::now(); !is_stopped_ && !std::ranges::all_of(wanted, is_ready);) {
    since = std::max(since, last_move_);
    const auto end =
        patience == Clock::duration::zero() ? Clock::time_point::max() : since + patience;
    if (const auto now = Clock::now(); now < end) {
      if (has_answer_.wait_until(lock, std::min(end, now + interrupt_interval)) ==
          std::cv_status::timeout) {
        lock.unlock();
        check_interrupt();
        lock.lock();
      }
    } else {
      throw_if_stalled(wanted);
      since = Clock::now();
    }
  }
}

/// The lock is let go meanwhile, since a back end's fence may wait on the host.
void Dispatch::deliver(std::span<Lane> wanted, std::unique_lock<std::mutex>& lock) {
  for (Lane& lane : wanted) lane.is_claimed = true;
  std::exception_ptr error;
  for (Lane& lane : wanted) {
    if (error || lane.on_device.empty() || lane.first_is_delivered ||
        !lane.target.courier.deliver) {
      continue;
    }
    AnyBatch& batch = lane.on_device.front();
    lock.unlock();
    try {
      lane.target.courier.deliver(batch);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    lane.first_is_delivered = !error;
  }
  for (Lane& lane : wanted) lane.is_claimed = false;
  has_answer_.notify_all();
  if (error) std::rethrow_exception(error);
}

std::optional<std::vector<AnyBatch>> Dispatch::take(int first, int last) {
  const auto wanted = std::span(lanes_).subspan(first, last - first);
  std::unique_lock lock(mutex_);
  wait_for(wanted, lock);
  if (!is_stopped_) deliver(wanted, lock);
  if (is_stopped_) return std::nullopt;

  std::vector<AnyBatch> batches;
  for (Lane& lane : wanted) {
    lane.has_seen_end = lane.on_device.empty();
    if (lane.has_seen_end) continue;
    batches.push_back(std::move(lane.on_device.front()));
    lane.on_device.pop_front();
    lane.first_is_delivered = false;
    ++lane.taken;
  }
  const auto slowest = std::ranges::min_element(lanes_, {}, &Lane::taken)->taken;
  for (; first_round_ < slowest; ++first_round_) cursors_.pop_front();
  last_move_ = Clock::now();
  lock.unlock();
  for (int i = first; i < last; ++i) has_work_[i].notify_one();
  return batches;
}

LoaderStatistics Dispatch::statistics() const {
  const std::scoped_lock lock(mutex_);
  return statistics_;
}

Progress Dispatch::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

std::pair<Cursor, std::vector<std::int64_t>> Dispatch::position() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::int64_t> taken(lanes_.size());
  if (std::ranges::all_of(lanes_, &Lane::has_seen_end)) {
    return {{cursors_.front().epoch + 1}, taken};
  }
  std::ranges::transform(lanes_, taken.begin(),
                         [&](const Lane& lane) { return lane.taken - first_round_; });
  return {cursors_.front(), taken};
}

}  // namespace stoker::detail
