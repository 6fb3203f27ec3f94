#include <stoker/dataloader/internal/job.h>
#include <stoker/dataloader/internal/window.h>

namespace stoker::detail {

std::int64_t Job::start(EpochPlan& plan, std::int64_t number, bool is_shared, Hand& hand) {
  plan_ = &plan;
  exists_ = plan.plan(number, step_, hand);
  if (!exists_) return 0;
  goes_row_by_row_ = rules_.skips() || rules_.has_timeout() || !step_.faults.empty();
  step_.in_parts = is_shared || goes_row_by_row_;
  outcomes_.assign(rules_.skips() ? step_.rows() : 0, {});
  // A stream's pipeline can make no draft until it has seen one good item.
  const bool is_hopeless =
      step_.window && step_.window->spares.empty() &&
      std::ranges::all_of(step_.window->samples, [](const auto& sample) { return sample.is_bad; });
  if (step_.rows() > 0 && !is_hopeless) draft_ = rules_.pipeline->draft(step_);
  return step_.rows();
}

void Job::fill(std::int64_t first, std::int64_t last, Hand& hand) {
  if (first < last && !goes_row_by_row_) return draft_->fill(first, last, hand);
  for (auto row = first; row < last && !hand.stop.stop_requested(); ++row) {
    try {
      if (!step_.faults.empty() && step_.faults[row]) {
        std::rethrow_exception(std::move(step_.faults[row]));
      }
      fill_row(row, hand);
    } catch (const SampleError&) {
      if (!rules_.skips()) throw;
      outcomes_[row] = {std::current_exception(), !rules_.trains || !replace_row(row, hand)};
    }
  }
}

void Job::fill_row(std::int64_t row, Hand& hand) {
  const WatchList::Listing listing(rules_.watch_list(), step_.indices[row], hand.stop);
  draft_->fill(row, row + 1, hand);
}

bool Job::replace_row(std::int64_t row, Hand& hand) {
  constexpr int most_attempts = 100;
  for (int attempt = 0; attempt < most_attempts && !hand.stop.stop_requested(); ++attempt) {
    if (!plan_->replace(step_, row, attempt)) break;
    try {
      fill_row(row, hand);
      return true;
    } catch (const SampleError&) {
      continue;  // That one is reported where it has its own turn.
    }
  }
  return false;
}

void Job::drop_rows(Notes& notes) {
  for (auto& outcome : outcomes_) {
    if (outcome.error) notes.skipped.push_back(std::move(outcome.error));
  }
  for (auto row = std::ssize(outcomes_) - 1; row >= 0; --row) {
    if (!outcomes_[row].is_dropped) continue;
    if (draft_) draft_->erase(row);
    step_.erase(row);
  }
  // Going on would leave this rank a step short of the others.
  if (step_.rows() == 0 && rules_.trains && rules_.world > 1) {
    std::rethrow_exception(notes.skipped[0]);
  }
}

void Job::finish(Envelope& envelope, int worker) {
  if (!exists_) return;
  if (std::ranges::any_of(outcomes_, [](const Outcome& o) { return o.error != nullptr; })) {
    drop_rows(envelope.add_notes());
  }
  if (rules_.sampler != nullptr && rules_.sampler->tally) {
    rules_.sampler->tally(step_.indices, envelope.add_notes().mixed);
  }
  envelope.after = step_.after;
  envelope.samples = step_.rows();
  envelope.message = Batch<AnyBatch>{worker, step_.after.step - 1,
                                     step_.rows() > 0 ? draft_->finish() : nullptr, step_.progress};
  abandon();
}

void Job::abandon() {
  draft_.reset();
  step_.window.reset();
  step_.held.reset();
}

}  // namespace stoker::detail
