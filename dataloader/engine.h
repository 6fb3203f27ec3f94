#pragma once

#include <stoker/dataloader/message.h>
#include <stoker/dataloader/options.h>
#include <stoker/dataset/dataset.h>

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

struct Pipeline {
  std::int64_t samples = 0;
  std::int64_t batch_bytes = 0;  // 0 if it is not known.
  /// Called once on each worker's thread.
  std::function<MakeBatch()> start_worker;
  /// If set, the last touch to each batch, on the consumer's thread.
  std::function<void(AnyBatch&)> deliver = {};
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
  const LoaderStatistics& statistics() const;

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
