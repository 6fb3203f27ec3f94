#pragma once

#include <stoker/dataloader/cursor.h>
#include <stoker/dataloader/internal/rules.h>
#include <stoker/dataloader/message.h>

namespace stoker::detail {

struct Window;

/// One rank's part of one step. It has no samples if evaluation leaves this rank none.
struct Step : Assignment {
  Cursor after = {};
  Progress progress = {};
  std::shared_ptr<const Window> window = {};    // What it was chosen from, if it was.
  std::vector<std::exception_ptr> faults = {};  // For each row, if some are known to be bad.
};

/// Says which samples make each step of an epoch, from a cursor on. Timing and the number of
/// workers have no say.
class EpochPlan {
 public:
  virtual ~EpochPlan() = default;

  const Cursor& start() const { return start_; }
  /// The steps from the start, once that is known.
  virtual std::optional<std::int64_t> steps() const = 0;

  /// Gives false past the end, or once the hand is stopped. Workers call it at the same time.
  virtual bool plan(std::int64_t number, Step& step, Hand& hand) = 0;
  /// Puts another sample into a row, which its position and the attempt decide. Gives false if
  /// there is none left to try.
  virtual bool replace(Step& step, std::int64_t row, int attempt) const = 0;

  struct Count {
    std::int64_t batches = 0;
    std::int64_t samples = 0;
  };
  /// What this rank gets. It uses the plan up.
  virtual Count count() = 0;

 protected:
  explicit EpochPlan(const Cursor& start) : start_(start) {}

 private:
  Cursor start_;
};

class LengthTable;

/// Every step is a stretch of the order, so any can be planned at any time.
std::shared_ptr<EpochPlan> counted_plan(std::shared_ptr<const Rules> rules, Order order,
                                        const Cursor& start);

/// For streams, and for samples that are grouped by length. A stream needs no order or table.
std::shared_ptr<EpochPlan> windowed_plan(std::shared_ptr<const Rules> rules, const Order& order,
                                         std::shared_ptr<LengthTable> lengths, const Cursor& start);

}  // namespace stoker::detail
