#pragma once

#include <stoker/dataloader/multi_device.h>
#include <stoker/dataset/internal/stages.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace stoker::detail {

/// One pass of a loader, dealt out to devices. A thread takes it in rounds of a batch for each, and
/// each device has a thread that sends them on, so that a slow transfer holds up no other. Any
/// thread may call any method.
class Dispatch {
 public:
  struct Target {
    Device device;
    Courier courier;
  };

  /// The pass starts now, and nobody else may use the engine until `stop` has returned. Each device
  /// goes without the first `taken` of its batches. The tail must be set.
  Dispatch(Engine& engine, const std::vector<Target>& targets, const MultiDeviceOptions& options,
           const std::vector<std::int64_t>& taken);
  Dispatch(const Dispatch&) = delete;
  Dispatch& operator=(const Dispatch&) = delete;
  ~Dispatch() { stop(); }

  /// Ends the pass, and waits for the transfers under way. Calls of `take` give nothing from then
  /// on.
  void stop();

  /// A batch for each device from `first` up to `last` that is not at its end. If it throws,
  /// nothing was taken.
  std::optional<std::vector<AnyBatch>> take(int first, int last);

  /// The cursor before the first round that some device has yet to take, and what each has taken
  /// since.
  std::pair<Cursor, std::vector<std::int64_t>> position() const;

  LoaderStatistics statistics() const;
  Progress progress() const;

 private:
  struct Lane {
    const Target& target;
    std::int64_t taken;
    std::deque<AnyBatch> on_host = {};  // The first may be on its way.
    std::deque<AnyBatch> on_device = {};
    std::exception_ptr error = nullptr;
    bool has_seen_end = false;
    bool is_claimed = false;  // By a caller, who is giving the first on the device its last touch.
    bool first_is_delivered = false;
  };

  void deal(const std::stop_token& stop);
  bool put_round(const std::vector<AnyBatch>& round, const Cursor& after,
                 const std::stop_token& stop);
  void carry(std::size_t device, const std::stop_token& stop);
  const Lane* full_lane() const;
  /// What a device gets in place of its next batch, if anything.
  std::exception_ptr error_for(const Lane& lane) const;
  void throw_if_stalled(std::span<const Lane> wanted) const;
  void wait_for(std::span<const Lane> wanted, std::unique_lock<std::mutex>& lock);
  void deliver(std::span<Lane> wanted, std::unique_lock<std::mutex>& lock);

  Engine& engine_;
  MultiDeviceOptions options_;
  std::uint64_t pass_;

  mutable std::mutex mutex_;
  // For the dealer, for each device's thread, and for the callers.
  std::condition_variable_any has_room_;
  std::vector<std::condition_variable_any> has_work_;
  std::condition_variable has_answer_;
  std::vector<Lane> lanes_;
  std::deque<Cursor> cursors_;    // Before each round from `first_round_` on, and after the last.
  std::int64_t first_round_ = 0;  // Every device has taken those before it.
  std::optional<Done> end_;
  Progress progress_;
  bool is_stopped_ = false;
  Clock::time_point last_move_;  // Of any batch, into or out of a buffer.
  LoaderStatistics statistics_;

  std::vector<std::jthread> threads_;
};

}  // namespace stoker::detail
