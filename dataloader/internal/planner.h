#pragma once

#include <stoker/dataloader/internal/epoch_plan.h>

namespace stoker::detail {

/// Makes the plan of each epoch. One thread uses it.
class Planner {
 public:
  /// Throws if it can already tell that there would be no batch.
  explicit Planner(std::shared_ptr<const Rules> rules);

  /// Throws if the cursor does not fit the epoch's order.
  std::shared_ptr<EpochPlan> plan(const Cursor& start);
  /// What this rank gets in a whole epoch. Throws for a stream.
  EpochPlan::Count count(std::int64_t epoch);
  /// Whether an epoch may be planned before the one before it is over. That would open a stream or
  /// call the user's sampler, whose effects and answers may depend on when it is done.
  bool may_look_ahead() const;
  /// The user's sampler is asked again, and lengths are taken anew.
  void forget();

 private:
  const Order& order_of(std::int64_t epoch);

  std::shared_ptr<const Rules> rules_;
  std::shared_ptr<LengthTable> lengths_;
  // Of the epochs that were asked for last.
  std::pair<std::int64_t, Order> order_{-1, {}};
  std::pair<std::int64_t, EpochPlan::Count> count_{-1, {}};
};

}  // namespace stoker::detail
