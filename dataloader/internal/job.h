#pragma once

#include <stoker/dataloader/internal/envelope.h>
#include <stoker/dataloader/internal/epoch_plan.h>

namespace stoker::detail {

/// Makes one step's batch, with its bad samples replaced or dropped if the rules say so.
class Job {
 public:
  explicit Job(const Rules& rules) : rules_(rules) {}

  /// Plans the step, and gives its number of rows. `plan` must outlive the job's use.
  std::int64_t start(EpochPlan& plan, std::int64_t number, bool is_shared, Hand& hand);
  /// Several threads may fill different rows at once.
  void fill(std::int64_t first, std::int64_t last, Hand& hand);
  /// After all rows are filled. The job can then start again.
  void finish(Envelope& envelope, int worker);
  /// Lets go of a batch that will not be finished.
  void abandon();

 private:
  struct Outcome {
    std::exception_ptr error;
    bool is_dropped = false;
  };

  void fill_row(std::int64_t row, Hand& hand);
  bool replace_row(std::int64_t row, Hand& hand);
  void drop_rows(Notes& notes);

  const Rules& rules_;
  const EpochPlan* plan_ = nullptr;
  Step step_;
  bool exists_ = false;
  bool goes_row_by_row_ = false;
  std::unique_ptr<Draft> draft_;
  std::vector<Outcome> outcomes_;  // For each row, when skipping.
};

}  // namespace stoker::detail
