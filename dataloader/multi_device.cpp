#include <stoker/dataloader/internal/dispatch.h>
#include <stoker/dataloader/internal/saved_state.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/internal/forks.h>
#include <stoker/device/resources.h>

#include <format>

namespace stoker::detail {
namespace {

Blueprint for_devices(Blueprint blueprint, const std::vector<Device>& devices) {
  if (devices.empty() || std::ssize(devices) > max_threads) {
    fail("there are {} devices to feed, and there must be from 1 to {}", devices.size(),
         max_threads);
  }
  blueprint.options.device = {};
  blueprint.travels = std::ranges::none_of(devices, &Device::is_cpu);
  return blueprint;
}

[[noreturn]] void refuse_stale_handle() {
  fail("the iterator was restarted or restored, which ended this use of it; take a new handle()");
}

}  // namespace

struct DeviceFeed::State {
  State(const Engine& loader, const std::vector<Device>& devices, const MultiDeviceOptions& given)
      : engine(for_devices(loader.blueprint(), devices), loader.next_start()),
        options(given),
        epoch(loader.next_start().epoch),
        taken(devices.size()) {
    if (options.host_buffer < 1 || options.device_prefetch < 1) {
      fail("host_buffer is {} and device_prefetch is {}; both must be positive",
           options.host_buffer, options.device_prefetch);
    }
    check_timeout(options.timeout);
    options.tail = options.tail.value_or(engine.rules().trains ? Tail::Repeat : Tail::Keep);
    for (const Device device : devices) {
      targets.push_back({device, engine.pipeline().courier(device)});
    }
  }

  /// Ends any pass, and all handles on it.
  void stop() {
    ++incarnation;
    if (dispatch) std::exchange(dispatch, nullptr)->stop();
  }

  std::pair<Cursor, std::vector<std::int64_t>> position() const {
    return dispatch ? dispatch->position() : std::pair(engine.next_start(), taken);
  }

  void go_to(const Cursor& cursor, std::vector<std::int64_t> taken_since) {
    epoch = cursor.epoch;
    taken = std::move(taken_since);
    engine.go_to(cursor);
  }

  /// All that decides which samples are a device's next batches, beside the loader's state.
  std::string dealing() const {
    constexpr std::array tails{"kept", "repeated", "dropped"};
    return std::format("{} devices, {} ranks, steps of {} samples and the tail {}", targets.size(),
                       engine.rules().world, engine.rules().step_size,
                       tails.at(static_cast<int>(options.tail.value_or(Tail::Keep))));
  }

  Engine engine;
  MultiDeviceOptions options;
  std::vector<Dispatch::Target> targets;
  std::atomic<int> forks = -1;  // As of when threads were first started.

  std::mutex mutex;  // For the engine between passes, and for all below.
  std::uint64_t incarnation = 0;
  std::int64_t epoch;
  std::vector<std::int64_t> taken;     // Of the next pass, before a state was saved.
  std::shared_ptr<Dispatch> dispatch;  // From the first batch that is asked for.
};

DeviceFeed::DeviceFeed(const Engine& loader, const std::vector<Device>& devices,
                       const MultiDeviceOptions& options)
    : state_(std::make_unique<State>(loader, devices, options)) {}

bool DeviceFeed::has_lost_its_threads() const {
  return state_->forks >= 0 && state_->forks != fork_count();
}

DeviceFeed::~DeviceFeed() {
  if (has_lost_its_threads()) std::ignore = state_.release();
}

DeviceFeed::State& DeviceFeed::live() const {
  if (has_lost_its_threads()) {
    fail("this iterator's threads were left behind by fork; make a new one in the child");
  }
  return *state_;
}

std::vector<AnyBatch> DeviceFeed::next(Incarnation incarnation, std::optional<int> shard) {
  auto& s = live();
  const int devices = static_cast<int>(s.targets.size());
  const int first = shard.value_or(0);
  if (first < 0 || first >= devices) fail("there is no device {} among {}", first, devices);
  std::unique_lock lock(s.mutex);
  if (incarnation.value_or(s.incarnation) != s.incarnation) refuse_stale_handle();
  if (!s.dispatch) {
    s.forks = fork_count();
    s.dispatch = std::make_shared<Dispatch>(s.engine, s.targets, s.options, s.taken);
  }
  const auto dispatch = s.dispatch;
  lock.unlock();

  auto batches = dispatch->take(first, shard ? first + 1 : devices);
  if (!batches) refuse_stale_handle();
  return std::move(*batches);
}

LoaderStatistics DeviceFeed::statistics() const {
  const std::scoped_lock lock(live().mutex);
  return state_->dispatch ? state_->dispatch->statistics() : state_->engine.statistics();
}

Progress DeviceFeed::progress() const {
  const std::scoped_lock lock(live().mutex);
  return state_->dispatch ? state_->dispatch->progress() : Progress{state_->epoch};
}

std::uint64_t DeviceFeed::incarnation() const {
  const std::scoped_lock lock(live().mutex);
  return state_->incarnation;
}

std::int64_t DeviceFeed::epoch() const {
  const std::scoped_lock lock(live().mutex);
  return state_->epoch;
}

void DeviceFeed::restart(std::optional<std::int64_t> epoch) {
  auto& s = live();
  const std::scoped_lock lock(s.mutex);
  if (epoch) check_epoch(*epoch);
  if (s.dispatch || epoch.value_or(s.epoch) != s.epoch) std::ranges::fill(s.taken, 0);
  s.stop();
  if (epoch) s.engine.set_epoch(*epoch);
  s.epoch = s.engine.next_start().epoch;
}

std::string DeviceFeed::state() const {
  auto& s = live();
  const std::scoped_lock lock(s.mutex);
  const auto [cursor, taken] = s.position();
  return FeedState{s.engine.state_at(cursor), taken, s.dealing()}.write();
}

void DeviceFeed::load_state(std::string_view text) {
  auto& s = live();
  FeedState saved = FeedState::read(text);
  if (std::ranges::max(saved.taken) > 0 &&
      (saved.dealing != s.dealing() || saved.taken.size() != s.targets.size())) {
    fail(
        "in this state the devices had not taken equally many batches, so it needs {}; this "
        "iterator has {}",
        saved.dealing, s.dealing());
  }
  const std::scoped_lock lock(s.mutex);
  if (s.dispatch) s.dispatch->stop();  // So that the position is the last.
  const auto [cursor, taken] = s.position();
  s.stop();
  s.go_to(cursor, taken);  // Where it stays if the state is refused.
  s.engine.load_state(saved.loader);
  saved.taken.resize(s.targets.size());
  s.go_to(s.engine.next_start(), std::move(saved.taken));
}

}  // namespace stoker::detail
