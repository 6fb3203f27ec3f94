#pragma once

#include <stoker/dataloader/message.h>
#include <stoker/dataloader/options.h>
#include <stoker/dataloader/statistics.h>
#include <stoker/dataset/dataset.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>

/// The part of `DataLoader` that is no template. Programs use `DataLoader`.
namespace stoker::detail {

/// A batch of the loader's own type.
using AnyBatch = std::shared_ptr<void>;

/// Makes the batch of these samples. Once `stop` is requested, its result is not used.
using MakeBatch =
    std::function<AnyBatch(std::span<const std::int64_t> indices, const std::stop_token& stop)>;

struct BatchPlan {
  std::span<const std::int64_t> indices;
  Random epoch;                 // A sample's draws are a fork of this by its position.
  std::int64_t first_position;  // In the epoch.
};

/// A batch whose rows can be filled in any order, and on several threads at once.
class Draft {
 public:
  virtual ~Draft() = default;
  /// It may leave rows empty once `stop` is requested. `finish` is then not called.
  virtual void fill(std::int64_t first, std::int64_t last, const std::stop_token& stop) = 0;
  virtual AnyBatch finish() = 0;
};

/// It has either `start_worker` or `draft`.
struct Pipeline {
  std::int64_t samples = 0;
  std::int64_t batch_bytes = 0;  // 0 if it is not known.
  std::vector<Field> fields = {};
  /// Called once on each worker's thread.
  std::function<MakeBatch()> start_worker = {};
  std::function<std::unique_ptr<Draft>(const BatchPlan&)> draft = {};
  /// If set, the last touch to each batch, on the consumer's thread.
  std::function<void(AnyBatch&)> deliver = {};
  std::function<void(LoaderStatistics&)> add_statistics = {};
};

/// Delivers `RecordBatch`es, transformed and on the options' device.
Pipeline record_pipeline(const Dataset& dataset, const LoaderOptions& options);

/// Throws if the options ask for what only `record_pipeline` does.
void refuse_record_options(const LoaderOptions& options);

/// Runs a pipeline on worker threads and puts its batches back into order.
class Engine {
 public:
  Engine(Pipeline pipeline, const LoaderOptions& options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  std::int64_t batches() const;
  std::int64_t items() const;
  int workers() const;
  const Progress& progress() const;
  const std::vector<Field>& fields() const;
  LoaderStatistics statistics() const;
  void write_trace(const std::filesystem::path& path) const;

  std::int64_t next_epoch() const;
  void set_epoch(std::int64_t epoch);

  /// Ends any pass, starts the next epoch's, and gives it a number.
  std::uint64_t begin_pass();
  /// Does nothing if that pass is over already.
  void end_pass(std::uint64_t pass);
  /// Throws if that pass is over.
  Message<AnyBatch> receive(std::uint64_t pass);
  /// From the pass under way, or else from a new one.
  Message<AnyBatch> receive();
  /// The next batch that a receive would give. Throws the worker's error if there is one instead.
  const AnyBatch& peek();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stoker::detail
