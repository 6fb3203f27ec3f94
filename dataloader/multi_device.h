#pragma once

#include <stoker/dataloader/dataloader.h>

namespace stoker {

/// What becomes of an epoch's last batches if there are fewer than devices.
enum class Tail : std::uint8_t {
  Keep,    // The first devices get one more than the others.
  Repeat,  // The others get copies of them.
  Drop,
};

struct MultiDeviceOptions {
  /// The most batches that wait for each device on the host, and on the device.
  int host_buffer = 2;
  int device_prefetch = 2;
  /// By default `Repeat` in training, and `Keep` in evaluation.
  std::optional<Tail> tail = std::nullopt;
  /// A device that holds a call up for this long is a `TimeoutError`, after which the call can be
  /// made again. A slow loader is not: it has a time-out of its own. 0 is for none.
  std::chrono::duration<double> timeout = std::chrono::seconds(60);
};

namespace detail {

/// The part of `MultiDeviceIterator` that is no template.
class DeviceFeed {
 public:
  /// Counts restarts. None stands for the latest.
  using Incarnation = std::optional<std::uint64_t>;

  DeviceFeed(const Engine& loader, const std::vector<Device>& devices,
             const MultiDeviceOptions& options);
  DeviceFeed(const DeviceFeed&) = delete;
  DeviceFeed& operator=(const DeviceFeed&) = delete;
  ~DeviceFeed();

  /// For one device, or for all. Empty at the end.
  std::vector<AnyBatch> next(Incarnation incarnation, std::optional<int> shard);
  std::uint64_t incarnation() const;
  std::int64_t epoch() const;
  LoaderStatistics statistics() const;
  Progress progress() const;
  void restart(std::optional<std::int64_t> epoch);
  std::string state() const;
  void load_state(std::string_view text);

 private:
  struct State;

  bool has_lost_its_threads() const;
  /// Throws if a fork has left them behind.
  State& live() const;

  std::unique_ptr<State> state_;
};

}  // namespace detail

/// One pipeline that feeds several devices: batch i of an epoch goes to device i mod D. Any thread
/// may call any method.
template <MovesToDevices T = RecordBatch>
class MultiDeviceIterator {
 public:
  /// A share in one epoch of the iterator, to copy and pass around. It keeps the iterator alive,
  /// and throws once that has been restarted or restored.
  class Handle {
   public:
    /// The next batch for device number `shard`, or nothing at the end of the epoch. A worker's
    /// error is thrown for every device, after the batches before it.
    std::optional<T> next(int shard) const {
      auto batches = take(shard);
      return batches.empty() ? std::nullopt : std::optional<T>(std::move(batches[0]));
    }

    /// A batch for each device, in their order. If it throws, none was taken. Only the last round
    /// under `Tail::Keep` has fewer.
    std::optional<std::vector<T>> next_all() const {
      auto batches = take(std::nullopt);
      return batches.empty() ? std::nullopt : std::optional(std::move(batches));
    }

   private:
    friend MultiDeviceIterator;

    Handle(std::shared_ptr<detail::DeviceFeed> feed, detail::DeviceFeed::Incarnation incarnation)
        : feed_(std::move(feed)), incarnation_(incarnation) {}

    std::vector<T> take(std::optional<int> shard) const {
      std::vector<T> batches;
      for (const auto& batch : feed_->next(incarnation_, shard)) {
        batches.push_back(std::move(*static_cast<T*>(batch.get())));
      }
      return batches;
    }

    std::shared_ptr<detail::DeviceFeed> feed_;
    detail::DeviceFeed::Incarnation incarnation_;
  };

  /// It reads as `loader` would from its next pass on, with workers of its own, and leaves `loader`
  /// as it is. A device may be listed twice.
  MultiDeviceIterator(const DataLoader<T>& loader, const std::vector<Device>& devices,
                      const MultiDeviceOptions& options = {})
      : latest_(std::make_shared<detail::DeviceFeed>(*loader.engine_, devices, options),
                std::nullopt) {}

  std::optional<T> next(int shard) { return latest_.next(shard); }
  std::optional<std::vector<T>> next_all() { return latest_.next_all(); }
  Handle handle() const { return {latest_.feed_, latest_.feed_->incarnation()}; }

  /// Of the batches that have reached the buffers, which is also when skipped samples are told of.
  LoaderStatistics statistics() const { return latest_.feed_->statistics(); }
  Progress progress() const { return latest_.feed_->progress(); }
  std::int64_t epoch() const { return latest_.feed_->epoch(); }
  /// Goes to `epoch`, as `set_epoch` does. By default that is the next, unless no batch of this one
  /// was asked for. Calls that are waiting throw. Like the destructor, it waits for transfers under
  /// way.
  void restart(std::optional<std::int64_t> epoch = std::nullopt) { latest_.feed_->restart(epoch); }

  /// What each device has taken, as JSON. If they have taken equally many, it loads on any number
  /// of devices.
  std::string state() const { return latest_.feed_->state(); }
  /// It ends earlier handles. If the state is refused, the iterator stays where it was.
  void load_state(std::string_view text) { latest_.feed_->load_state(text); }

 private:
  Handle latest_;
};

}  // namespace stoker
