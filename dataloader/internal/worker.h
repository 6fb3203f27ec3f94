#pragma once

#include <stoker/dataloader/internal/job.h>

#include <mutex>

namespace stoker::detail {

/// A batch whose rows several workers fill, each claiming a few at a time, in order. So the error
/// that counts, which is that of the first bad row, does not depend on timing.
struct SharedBatch {
  /// It is cut into about so many pieces.
  SharedBatch(const Rules& rules, std::int64_t count) : pieces(count), job(rules) {}

  const std::int64_t pieces;

  std::mutex mutex;  // For all below, but for filling the job's rows.
  Job job;
  std::optional<std::int64_t> rows;  // Once the first helper has come.
  std::int64_t claimed = 0;
  int helpers = 0;  // Workers that are filling rows now.
  std::exception_ptr error;
  std::int64_t error_row = INT64_MAX;
  Effort effort;
  std::vector<Span> spans;
};

/// Consecutive steps for one worker to make, or one step to help with.
struct Work {
  QueueSlot slot;
  std::shared_ptr<EpochPlan> plan = {};  // Null tells a thread to end.
  std::int64_t first_ticket = 0;
  std::int64_t first_step = 0;
  std::int64_t count = 0;
  std::stop_token stop = {};
  bool measures_waits = false;
  std::shared_ptr<SharedBatch> shared = {};
};

/// What one thread does with `Work`: it answers with one envelope a step, and drops the rest of the
/// work after an error.
class Worker {
 public:
  using Send = std::function<void(std::vector<Envelope>&)>;

  Worker(int number, const Rules& rules, Send send)
      : number_(number), rules_(rules), send_(std::move(send)), job_(rules) {}

  void perform(const Work& work);

 private:
  template <class Action>
  Clock::time_point timed(Envelope& envelope, Clock::time_point start, const Action& action);
  void make_alone(const Work& work);
  void help(const Work& work, SharedBatch& batch);
  void send();

  int number_;
  const Rules& rules_;
  Send send_;
  Hand hand_;
  Job job_;
  std::vector<Envelope> finished_;
};

}  // namespace stoker::detail
