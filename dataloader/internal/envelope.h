#pragma once

#include <stoker/dataloader/cursor.h>
#include <stoker/dataloader/internal/queue_slot.h>
#include <stoker/dataloader/message.h>
#include <stoker/dataloader/pipeline.h>
#include <stoker/dataset/internal/stages.h>

namespace stoker::detail {

/// What only some batches come with.
struct Notes {
  std::vector<std::exception_ptr> skipped;  // `SampleError`s, in the order of their rows.
  std::vector<MixedCount> mixed;
  std::vector<Span> spans;  // If the loader keeps a trace.
};

/// A worker's answer for one step. The queue keeps no order between workers and cannot be emptied
/// of what is under way, so each has the ticket that it was asked for under, which is never used
/// again.
struct Envelope {
  QueueSlot slot;
  std::int64_t ticket = 0;
  /// A `Done` holds an error. The batch is null if the step has no sample for this rank.
  Message<AnyBatch> message = Batch<AnyBatch>{};
  std::optional<Cursor> after = {};  // None if the epoch turned out to end before this step.
  std::int64_t samples = 0;
  Effort effort = {};
  std::unique_ptr<Notes> notes = {};
  bool is_delivered = false;  // Whether the pipeline has given it its last touch.

  Notes& add_notes() { return *(notes ? notes : notes = std::make_unique<Notes>()); }
  bool is_empty() const { return message.index() == 0 && !std::get<0>(message).batch; }
};

}  // namespace stoker::detail
