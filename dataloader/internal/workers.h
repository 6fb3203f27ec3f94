#pragma once

#include <stoker/dataloader/engine.h>
#include <stoker/dataloader/internal/planner.h>
#include <stoker/dataloader/internal/queue_slot.h>
#include <stoker/dataloader/internal/shared_batch.h>

#include <memory>
#include <vector>

namespace stoker::detail {

/// Consecutive batches for one worker to make, or one batch to help with.
struct Work {
  QueueSlot slot;
  std::uint64_t generation = 0;
  std::int64_t first_ticket = 0;
  std::int64_t count = 0;
  std::stop_token stop;
  std::shared_ptr<SharedBatch> shared;
};

/// The queue keeps no order between workers and cannot be emptied of what is under way, so each
/// message says where it belongs, and to which start of the pipeline.
struct Envelope {
  QueueSlot slot;
  std::uint64_t generation = 0;
  std::int64_t ticket = 0;
  Effort effort;
  std::vector<Span> spans;  // If the loader keeps a trace.
  Message<AnyBatch> message = Done{};
};

/// Persistent threads that claim `Work` as they become free, and answer with one message a batch.
/// After an error, a worker drops the rest of that work. One thread uses this object.
class Workers {
 public:
  /// With no threads, `collect` does the work itself. The planner and pipeline must outlive this.
  Workers(int count, bool traces, const Planner& planner, const Pipeline& pipeline);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Waits for the threads: stop their work first.
  ~Workers();

  void submit(Work work);
  /// Waits for messages, and gives all that have come, until the next call.
  std::span<Envelope> collect();

 private:
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace stoker::detail
