#include <stoker/dataloader/internal/dispatch.h>
#include <stoker/device/internal/fail.h>

namespace stoker::detail {

Dispatch::Dispatch(Engine& engine, const std::vector<Target>& targets,
                   const MultiDeviceOptions& options, const std::vector<std::int64_t>& taken)
    : engine_(engine),
      options_(options),
      pass_(engine.begin_pass()),
      has_work_(targets.size()),
      cursors_{engine.delivered()} {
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
        end = std::get<Done>(message);
      }
    }
    if (end && !end->error && options_.tail == Tail::Drop) round.clear();
    if (end && !end->error && options_.tail == Tail::Repeat && !round.empty()) {
      for (std::size_t i = 0; round.size() < lanes_.size(); ++i) round.push_back(round[i]);
    }
    if (!round.empty() && !put_round(round, after, stop)) return;
  }
  const std::scoped_lock lock(mutex_);
  end_ = end;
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
    throw TimeoutError(fmt::format("device {} ({}) has stalled for {:g} s: {}",
                                   &lane - lanes_.data(), to_string(lane.target.device),
                                   options_.timeout.count(), what));
  };
  for (const Lane& lane : wanted) {
    if (lane.on_device.empty() && !lane.on_host.empty())
      refuse(lane, "a transfer to it has not ended");
  }
  if (const Lane* full = full_lane()) {
    refuse(*full, "its buffers are full, and the other devices get no more until it takes a batch");
  }
}

std::optional<std::vector<AnyBatch>> Dispatch::take(int first, int last) {
  const auto wanted = std::span(lanes_).subspan(first, last - first);
  std::unique_lock lock(mutex_);
  const auto is_ready = [&](const Lane& lane) {
    if (const auto error = error_for(lane)) std::rethrow_exception(error);
    return !lane.on_device.empty() || (lane.on_host.empty() && end_);
  };
  while (!is_stopped_ && !std::ranges::all_of(wanted, is_ready)) {
    if (options_.timeout.count() == 0) {
      has_answer_.wait(lock);
    } else if (has_answer_.wait_for(lock, options_.timeout) == std::cv_status::timeout &&
               !std::ranges::all_of(wanted, is_ready)) {
      throw_if_stalled(wanted);
    }
  }
  if (is_stopped_) return std::nullopt;

  std::vector<AnyBatch> batches(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    Lane& lane = wanted[i];
    lane.has_seen_end = lane.on_device.empty();
    if (lane.has_seen_end) continue;
    batches[i] = std::move(lane.on_device.front());
    lane.on_device.pop_front();
    ++lane.taken;
  }
  const auto slowest = std::ranges::min_element(lanes_, {}, &Lane::taken)->taken;
  for (; first_round_ < slowest; ++first_round_) cursors_.pop_front();
  lock.unlock();
  for (int i = first; i < last; ++i) has_work_[i].notify_one();
  return batches;
}

std::pair<Cursor, std::vector<std::int64_t>> Dispatch::position() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::int64_t> taken(lanes_.size());
  if (std::ranges::all_of(lanes_, &Lane::has_seen_end))
    return {{cursors_.front().epoch + 1}, taken};
  std::ranges::transform(lanes_, taken.begin(),
                         [&](const Lane& lane) { return lane.taken - first_round_; });
  return {cursors_.front(), taken};
}

}  // namespace stoker::detail
