#pragma once

#include <stoker/dataloader/engine.h>
#include <stoker/dataloader/item_pipeline.h>

#include <iterator>
#include <memory>
#include <utility>

namespace stoker {

/// Makes batches of type `T` on worker threads and delivers them in order. Each pass is the next
/// epoch, and may be left at any point. A batch is yours to keep. One thread at a time uses a
/// loader, in one pass at a time.
template <class T = RecordBatch>
class DataLoader {
 public:
  class Iterator;

  /// Stacks a dataset of named fields into `RecordBatch`es.
  template <RecordDataset D>
    requires std::same_as<T, RecordBatch>
  explicit DataLoader(D dataset, const LoaderOptions& options = {})
      : engine_(std::make_shared<detail::Engine>(
            detail::record_pipeline(Dataset(std::move(dataset)), options), options)) {}

  /// Any item and batch type: `batcher` gets each batch's items as a `std::vector`.
  template <class D, BatcherOf<LoadedItem<D>> B>
    requires std::same_as<T, BatchOf<B, LoadedItem<D>>>
  DataLoader(D dataset, B batcher, const LoaderOptions& options = {}) {
    detail::refuse_record_options(options);
    engine_ = std::make_shared<detail::Engine>(
        detail::item_pipeline(std::move(dataset), std::move(batcher)), options);
  }

  /// Batches that are vectors of items.
  template <class D>
    requires(!RecordDataset<D> && std::same_as<T, std::vector<LoadedItem<D>>>)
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

  /// The batches in an epoch, and the items in them.
  std::int64_t size() const { return engine_->batches(); }
  std::int64_t items() const { return engine_->items(); }
  int workers() const { return engine_->workers(); }
  /// As of the batch that was delivered last.
  Progress progress() const { return engine_->progress(); }
  LoaderStatistics statistics() const { return engine_->statistics(); }
  /// The timeline of the batches so far, for Perfetto. It needs the option `trace`.
  void write_trace(const std::filesystem::path& path) const { engine_->write_trace(path); }
  /// Of one sample, as it is delivered.
  const std::vector<Field>& fields() const
    requires std::same_as<T, RecordBatch>
  {
    return engine_->fields();
  }

  /// The epoch of the next pass.
  std::int64_t next_epoch() const { return engine_->next_epoch(); }
  /// Ends any pass, and makes the next one that epoch. Later passes count on from there. What was
  /// read ahead is dropped, so call this after changing a dataset between epochs.
  void set_epoch(std::int64_t epoch) { engine_->set_epoch(epoch); }

 private:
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

template <RecordDataset D>
DataLoader(D, const LoaderOptions& = {}) -> DataLoader<RecordBatch>;

template <class D, BatcherOf<LoadedItem<D>> B>
DataLoader(D, B, const LoaderOptions& = {}) -> DataLoader<BatchOf<B, LoadedItem<D>>>;

template <class D>
  requires(!RecordDataset<D>)
DataLoader(D, const LoaderOptions& = {}) -> DataLoader<std::vector<LoadedItem<D>>>;

}  // namespace stoker
