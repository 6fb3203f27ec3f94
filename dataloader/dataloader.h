#pragma once

#include <stoker/dataloader/engine.h>
#include <stoker/dataloader/item_pipeline.h>

#include <iterator>
#include <memory>
#include <utility>

namespace stoker {

/// A dataset, mixture or stream of `Record`s, whose fields a loader can stack by itself.
template <class D>
concept RecordInput = RecordDataset<D> || std::same_as<D, Stream<Record>> ||
                      std::same_as<D, Mixture<Dataset>> || std::same_as<D, Mixture<Items<Record>>>;

template <MovesToDevices T>
class MultiDeviceIterator;

/// Makes batches of type `T` on worker threads and delivers them in order. Each pass is the next
/// epoch, and may be left at any point. A batch is yours to keep. One thread at a time uses a
/// loader, in one pass at a time.
template <class T = RecordBatch>
class DataLoader {
 public:
  class Iterator;

  /// Stacks samples of named fields into `RecordBatch`es.
  template <RecordInput D>
    requires std::same_as<T, RecordBatch>
  explicit DataLoader(D records, const LoaderOptions& options = {})
      : engine_(std::make_shared<detail::Engine>(blueprint_for(std::move(records), options))) {}

  /// Any item and batch type: `batcher` gets each batch's items as a `std::vector`.
  template <class D, BatcherOf<LoadedItem<D>> B>
    requires std::same_as<T, BatchOf<B, LoadedItem<D>>>
  DataLoader(D dataset, B batcher, const LoaderOptions& options = {})
      : engine_(std::make_shared<detail::Engine>(
            detail::item_blueprint(std::move(dataset), std::move(batcher), options))) {}

  /// Batches that are vectors of items.
  template <class D>
    requires(!RecordInput<D> && std::same_as<T, std::vector<LoadedItem<D>>>)
  explicit DataLoader(D dataset, const LoaderOptions& options = {})
      : DataLoader(std::move(dataset), KeepItems{}, options) {}

  DataLoader(DataLoader&&) noexcept = default;
  DataLoader& operator=(DataLoader&&) noexcept = default;

  /// Starts the next epoch. The iterator throws a worker's exception, after the batches before it.
  Iterator begin() { return Iterator(engine_); }
  std::default_sentinel_t end() const { return {}; }

  /// The next message of the pass under way, or of a new one: its batches, and then one `Done`.
  Message<T> receive() {
    auto message = engine_->receive();
    if (const auto* done = std::get_if<Done>(&message)) return *done;
    auto& [worker, sequence, batch, progress] = std::get<0>(message);
    return Batch<T>{worker, sequence, std::move(*static_cast<T*>(batch.get())), progress};
  }

  /// The batch that comes next, until it does. Nothing moves on.
  const T& peek() { return *static_cast<const T*>(engine_->peek().get()); }

  /// The batches that this rank gets in all of the present or next epoch, and the items in them,
  /// before any are skipped. For grouped sequences it takes every length; for a stream it throws.
  std::int64_t size() const { return engine_->batches(); }
  std::int64_t items() const { return engine_->items(); }
  const LoaderOptions& options() const { return engine_->blueprint().options; }
  Device device() const { return options().device; }
  /// By default they follow the load.
  int workers() const { return engine_->workers(); }
  /// As of the batch that was delivered last.
  Progress progress() const { return engine_->progress(); }
  LoaderStatistics statistics() const { return engine_->statistics(); }
  /// The timeline of the batches so far, for Perfetto. It needs the option `trace`.
  void write_trace(const std::filesystem::path& path) const { engine_->write_trace(path); }
  /// Of one sample, as it is delivered.
  std::vector<Field> fields() const
    requires std::same_as<T, RecordBatch>
  {
    return engine_->pipeline().fields();
  }

  /// The epoch of the next pass.
  std::int64_t next_epoch() const { return engine_->next_start().epoch; }
  /// Ends any pass, and makes the next one that epoch, from a restored position if that is in it.
  /// Later passes count on from there. What was read ahead is dropped, so call this after changing
  /// a dataset between epochs.
  void set_epoch(std::int64_t epoch) { engine_->set_epoch(epoch); }

  /// What was delivered, as a few hundred bytes of JSON. After equal steps it is the same on all
  /// ranks.
  std::string state() const { return engine_->state_at(engine_->delivered()); }
  /// Ends any pass, and makes the next one go on from there. The workers, ranks and device may
  /// differ. Throws, and changes nothing, if the data or the order would.
  void load_state(std::string_view state) { engine_->load_state(state); }

  /// A loader of its own, at the same next pass, that delivers to `device`.
  DataLoader to_device(Device device) const { return DataLoader(engine_->to_device(device)); }
  /// A loader of its own, at the same next epoch, for the samples `[start:stop]` alone. They keep
  /// their indices.
  DataLoader slice(std::int64_t start, std::int64_t stop = INT64_MAX) const {
    return DataLoader(engine_->slice(start, stop));
  }

 private:
  template <MovesToDevices U>
  friend class MultiDeviceIterator;

  explicit DataLoader(std::shared_ptr<detail::Engine> engine) : engine_(std::move(engine)) {}

  template <class D>
  static detail::Blueprint blueprint_for(D records, const LoaderOptions& options) {
    if constexpr (RecordDataset<D>) {
      return detail::record_blueprint(Dataset(std::move(records)), options);
    } else if constexpr (std::same_as<D, Stream<Record>>) {
      return detail::record_blueprint(std::move(records), options);
    } else {
      return detail::record_blueprint(Dataset(std::move(records.dataset)), options,
                                      records.sampler);
    }
  }

  std::shared_ptr<detail::Engine> engine_;
};

/// One pass, which ends when its iterator does.
template <class T>
class DataLoader<T>::Iterator {
 public:
  using value_type = T;
  using difference_type = std::ptrdiff_t;

  explicit Iterator(std::shared_ptr<detail::Engine> engine)
      : engine_(std::move(engine)), pass_(engine_->begin_pass()) {
    ++*this;
  }
  Iterator(Iterator&&) noexcept = default;
  Iterator& operator=(Iterator&& other) noexcept {
    std::swap(engine_, other.engine_);
    std::swap(pass_, other.pass_);
    std::swap(batch_, other.batch_);
    return *this;
  }
  ~Iterator() {
    if (engine_) engine_->end_pass(pass_);
  }

  T& operator*() const& { return *operator->(); }
  /// So that `*loader.begin()` outlives its iterator.
  T operator*() && { return std::move(*operator->()); }
  T* operator->() const { return static_cast<T*>(batch_.get()); }
  bool operator==(std::default_sentinel_t /*end*/) const { return batch_ == nullptr; }

  Iterator& operator++() {
    batch_.reset();  // First, so that a worker can have its memory.
    auto message = engine_->receive(pass_);
    if (auto* batch = std::get_if<0>(&message)) {
      batch_ = std::move(batch->batch);
    } else if (const auto error = std::get<Done>(message).error) {
      std::rethrow_exception(error);
    }
    return *this;
  }
  void operator++(int) { ++*this; }

 private:
  std::shared_ptr<detail::Engine> engine_;
  std::uint64_t pass_;
  detail::AnyBatch batch_;
};

template <RecordInput D>
DataLoader(D, const LoaderOptions& = {}) -> DataLoader<RecordBatch>;

template <class D, BatcherOf<LoadedItem<D>> B>
DataLoader(D, B, const LoaderOptions& = {}) -> DataLoader<BatchOf<B, LoadedItem<D>>>;

template <class D>
  requires(!RecordInput<D>)
DataLoader(D, const LoaderOptions& = {}) -> DataLoader<std::vector<LoadedItem<D>>>;

}  // namespace stoker
