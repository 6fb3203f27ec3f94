#pragma once

#include <stoker/dataloader/options.h>
#include <stoker/dataset/batch_plan.h>
#include <stoker/dataset/stream.h>

#include <functional>
#include <memory>
#include <stop_token>

/// How a loader's own types look to the part of it that is no template.
namespace stoker::detail {

/// A batch of the loader's own type.
using AnyBatch = std::shared_ptr<void>;
/// A `Pending` item of a stream.
using AnyItem = std::shared_ptr<const void>;
using AnyReader = std::function<AnyItem(const std::stop_token&)>;

/// What one worker brings to a task.
struct Hand {
  std::stop_token stop;            // Once it is requested, no result is used.
  std::shared_ptr<void> own = {};  // The pipeline's to set, and kept for the worker's life.
};

template <class T>
T value_of(const AnyItem& item) {
  return (*static_cast<const std::function<T()>*>(item.get()))();
}

/// Also keeps the value in `item`, so that its maps do not run again. Errors are `SampleError`s.
template <class T>
T settled_value_of(AnyItem& item, std::int64_t index) {
  try {
    item = ready(value_of<T>(item));
    return value_of<T>(item);
  } catch (...) {
    rethrow_for_sample(index);
  }
}

/// Items that were taken from a stream, by their numbers in it.
class HeldItems {
 public:
  explicit HeldItems(std::vector<std::pair<std::int64_t, AnyItem>> items);

  template <class T>
  T get(std::int64_t index) const {
    return value_of<T>(items_[place_of(index)].second);
  }
  template <class T>
  T get_and_keep(std::int64_t index) {
    return settled_value_of<T>(items_[place_of(index)].second, index);
  }

 private:
  std::size_t place_of(std::int64_t index) const;

  std::vector<std::pair<std::int64_t, AnyItem>> items_;
};

struct Assignment : BatchPlan {
  std::shared_ptr<const HeldItems> held = {};  // If the source is a stream.
  bool in_parts = false;                       // Or else one call fills all rows.
};

/// A batch whose rows can be filled in any order, again, and on several threads at once.
class Draft {
 public:
  virtual ~Draft() = default;
  /// Errors of a sample are `SampleError`s.
  virtual void fill(std::int64_t first, std::int64_t last, Hand& hand) = 0;
  /// Leaves a row out, before the assignment does.
  virtual void erase(std::int64_t row) = 0;
  virtual AnyBatch finish() = 0;
};

/// Takes finished batches from the host to one device.
struct Courier {
  /// Starts to copy one.
  std::function<AnyBatch(const AnyBatch&)> send;
  /// If set, makes what was sent into the batch, on the thread that will use it.
  std::function<void(AnyBatch&)> deliver = {};
};

/// Any thread may call any method.
class Pipeline {
 public:
  /// What is settled when it is made.
  struct Traits {
    std::optional<std::int64_t> samples;  // None for a stream.
    Sampler sampler = {};                 // A mixture's.
    bool is_per_worker = false;
    std::int64_t batch_bytes = 0;  // 0 if it is not known.
    FindBlocks blocks = {};
  };

  virtual ~Pipeline() = default;

  const Traits& traits() const { return traits_; }

  virtual AnyReader open_stream(std::int64_t /*epoch*/) const { return {}; }
  /// Is shown a stream's items in order, until one gives no `SampleError`.
  virtual void learn_from(AnyItem& /*item*/, std::int64_t /*index*/) const {}
  /// `held` is null but for a stream.
  virtual std::int64_t length(std::int64_t index, HeldItems* held, Hand& hand) const = 0;
  /// The assignment must outlive it.
  virtual std::unique_ptr<Draft> draft(const Assignment& assignment) const = 0;
  /// The last touch to each batch, on the consumer's thread.
  virtual void deliver(AnyBatch& /*batch*/) const {}
  virtual Courier courier(Device device) const = 0;

  virtual std::string fingerprint() const = 0;
  virtual std::string name(std::int64_t /*index*/) const { return {}; }
  /// As they are stored, and as they are delivered.
  virtual std::vector<Field> stored_fields() const { return {}; }
  virtual std::vector<Field> fields() const { return {}; }
  virtual void add_statistics(LoaderStatistics& /*statistics*/) const {}

 protected:
  explicit Pipeline(Traits traits) : traits_(std::move(traits)) {}

  Traits traits_;
};

/// All that a loader is made from, so that it can make others like it.
struct Blueprint {
  std::function<std::shared_ptr<const Pipeline>(const Blueprint&)> make;
  LoaderOptions options;
  /// The samples that it keeps to.
  std::optional<std::pair<std::int64_t, std::int64_t>> range = {};
  /// Whether couriers will take its batches to devices, none of which is the CPU.
  bool travels = false;
};

/// These deliver `RecordBatch`es, transformed and on the options' device.
Blueprint record_blueprint(const Dataset& dataset, const LoaderOptions& options,
                           const Sampler& mixing = {});
Blueprint record_blueprint(Stream<Record> records, const LoaderOptions& options);

/// The options without what only those do, or else an error if they ask for it.
LoaderOptions without_batch_work(LoaderOptions options);
void refuse_record_options(const LoaderOptions& options, bool has_records, bool moves_to_devices);

/// As `get_transformed`, for a record that was read already. Errors are those of sample `index`.
Record transform_record(const Record& record, std::int64_t index, const Transforms& transforms,
                        Random random);

}  // namespace stoker::detail
