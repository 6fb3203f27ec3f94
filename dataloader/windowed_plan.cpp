#include <stoker/dataloader/internal/draws.h>
#include <stoker/dataloader/internal/epoch_plan.h>
#include <stoker/dataloader/internal/grouping.h>
#include <stoker/dataloader/internal/window.h>
#include <stoker/device/internal/fail.h>

#include <condition_variable>

namespace stoker::detail {
namespace {

/// Workers take turns at planning, each its own step. A plain stream's window is one step. Grouped
/// samples make one row of batches over all windows, whatever the number of ranks, and each step
/// deals out the next of them.
class WindowedPlan final : public EpochPlan {
 public:
  WindowedPlan(std::shared_ptr<const Rules> rules, const Order& order,
               std::shared_ptr<LengthTable> lengths, const Cursor& start)
      : EpochPlan(start),
        rules_(std::move(rules)),
        draws_(epoch_draws(rules_->options.seed, start.epoch)),
        reader_(*rules_, order, std::move(lengths), start.epoch, start.position),
        cursor_(start),
        progress_{start.epoch, start.position, order.size} {
    cursor_.order_hash = order.hash;
  }

  std::optional<std::int64_t> steps() const override {
    const auto known = steps_.load();
    return known >= 0 ? std::optional(known) : std::nullopt;
  }

  bool plan(std::int64_t number, Step& step, Hand& hand) override {
    std::unique_lock lock(mutex_);
    if (!turn_changed_.wait(lock, hand.stop, [&] { return turn_ == number || steps_ >= 0; }) ||
        steps_ >= 0) {
      return false;
    }
    lock.unlock();
    const auto pass_on = [&](std::int64_t steps) {
      lock.lock();
      ++turn_;
      steps_ = steps;
      turn_changed_.notify_all();
    };
    try {
      step = {};
      const bool exists =
          rules_->grouping() != nullptr ? deal_groups(step, hand) : share_window(step, hand);
      ++cursor_.step;
      step.epoch = draws_;
      step.after = cursor_;
      step.progress = progress_;
      pass_on(exists ? -1 : number);
      return exists && !hand.stop.stop_requested();
    } catch (...) {
      pass_on(number + 1);  // The error is the last step.
      throw;
    }
  }

  bool replace(Step& step, std::int64_t row, int attempt) const override {
    const Window& window = *step.window;
    const auto own = step.positions[row] - window.first_position;
    // The batch must still fit its budget, which a sample on its own always does.
    const auto room = step.rows() == 1 ? INT64_MAX : window.samples[own].length;
    const auto first =
        draws_for(Purpose::Replacing, draws_).fork(step.positions[row]).below(window.size());
    for (std::int64_t i = 0; i < window.size(); ++i) {
      const auto place = (first + i) % window.size();
      const auto& other = window.samples[place];
      if (place == own || other.is_bad || other.length > room || attempt-- > 0) continue;
      step.indices[row] = other.index;
      if (!step.lengths.empty()) step.lengths[row] = other.length;
      return true;
    }
    if (attempt >= std::ssize(window.spares)) return false;
    step.indices[row] = window.spares[attempt];
    return true;
  }

  Count count() override {
    Count total;
    Hand hand;
    Step step;
    for (std::int64_t number = 0; plan(number, step, hand); ++number) {
      total.batches += step.rows() > 0 ? 1 : 0;
      total.samples += step.rows();
    }
    return total;
  }

 private:
  void assign(const Group& group, Step& step) const {
    step.window = window_;
    step.held = window_->held;
    step.packed_rows = group.packed_rows;
    bool has_fault = false;
    for (const auto place : group.members) {
      const auto& sample = window_->samples[place];
      step.indices.push_back(sample.index);
      step.positions.push_back(window_->first_position + place);
      if (rules_->grouping() != nullptr) step.lengths.push_back(sample.length);
      if (sample.is_bad && !sample.fault) {  // It comes again, to fill the last step.
        sample.fault =
            std::make_exception_ptr(SampleError(sample.index, "it could not be read or measured",
                                                rules_->pipeline->name(sample.index)));
      }
      step.faults.push_back(std::exchange(sample.fault, nullptr));
      has_fault |= sample.is_bad;
    }
    if (!has_fault) step.faults.clear();
  }

  bool share_window(Step& step, Hand& hand) {
    window_ = std::make_shared<Window>(reader_.next(rules_->step_size, hand));
    const auto size = window_->size();
    if (size == 0) return false;
    if (size < rules_->step_size && rules_->options.drop_last) return end_at_short_step(size);
    const auto [first, count] = rules_->share_of(size);
    Group own;
    for (auto place = first; place < first + count; ++place) own.members.push_back(place % size);
    assign(own, step);
    progress_.items_done = cursor_.position += size;
    return true;
  }

  bool deal_groups(Step& step, Hand& hand) {
    int dealt = 0;
    std::int64_t samples = 0;
    for (; dealt < rules_->world && has_group(hand); ++dealt) {
      const Group& group = groups_[cursor_.groups++];
      if (dealt == rules_->rank) assign(group, step);
      samples += std::ssize(group.members);
    }
    if (dealt < rules_->world && rules_->options.drop_last) return end_at_short_step(samples);
    if (dealt == 0) return false;
    progress_.items_done += samples;
    if (dealt <= rules_->rank && rules_->trains) {
      assign(groups_[(rules_->rank - dealt) % groups_.size()], step);
    }
    return true;
  }

  bool end_at_short_step(std::int64_t samples) const {
    if (cursor_.step > 0) return false;
    fail("drop_last leaves no batch: there are only {} samples for {} ranks with batches of {}",
         window_ ? std::max(samples, window_->size()) : 0, rules_->world, rules_->batch_size);
  }

  /// Moves on to the next window if need be. At the end, the last one stays.
  bool has_group(Hand& hand) {
    const Sequences& sequences = *rules_->grouping();
    const auto rows = sequences.token_budget > 0 ? 1 : rules_->batch_size;
    while (!window_ || cursor_.groups == std::ssize(groups_)) {
      Window next = reader_.next(round_up(std::max(sequences.window, 16 * rows), rows), hand);
      if (next.samples.empty() || hand.stop.stop_requested()) return false;
      const bool is_resumed = !window_ && cursor_.groups > 0;
      if (!is_resumed) start_window(next);
      regroup(std::move(next), is_resumed);
      for (const Group& group : std::span(groups_).first(cursor_.groups)) {
        progress_.items_done += std::ssize(group.members);
      }
    }
    return true;
  }

  void start_window(const Window& window) {
    cursor_.position = window.first_position;
    cursor_.groups = 0;
    cursor_.unmeasured.clear();
    for (std::int64_t place = 0; place < window.size(); ++place) {
      if (window.samples[place].is_bad) cursor_.unmeasured.push_back(place);
    }
  }

  /// A sample that was not measured takes another's length, to hold room for its replacement.
  std::vector<std::int64_t> lengths_of(Window& window, Random random) const {
    std::vector<std::int64_t> lengths(window.size());
    std::ranges::transform(window.samples, lengths.begin(), &Window::Sample::length);
    for (const auto place : cursor_.unmeasured) {
      if (place >= window.size()) fail("the state is damaged: its window has no sample {}", place);
      lengths[place] = 0;
    }
    for (const auto place : cursor_.unmeasured) {
      lengths[place] = lengths[random.below(window.size())];
      if (window.samples[place].is_bad) window.samples[place].length = lengths[place];
    }
    return lengths;
  }

  void regroup(Window window, bool is_resumed) {
    const Sequences& sequences = *rules_->grouping();
    const Random random = draws_for(Purpose::Grouping, draws_).fork(window.first_position);
    auto lengths = lengths_of(window, random.fork(0));
    const bool has_equal_batches =
        sequences.buckets.empty() && sequences.token_budget == 0 && sequences.pack_length == 0;
    if (rules_->options.drop_last && has_equal_batches) {
      lengths.resize(lengths.size() - lengths.size() % rules_->batch_size);
    }
    groups_ = group_by_length(lengths, sequences, rules_->batch_size,
                              rules_->is_random ? std::optional(random) : std::nullopt);
    for (const auto place : cursor_.unmeasured) {
      if (!window.samples[place].is_bad) set_apart(groups_, place);  // It may not fit that room.
    }
    const auto saved_hash = std::exchange(cursor_.lengths_hash, hash_for_state(lengths));
    if (is_resumed &&
        (saved_hash != cursor_.lengths_hash || cursor_.groups > std::ssize(groups_))) {
      fail(
          "the state is for other data: of the {} samples from position {}, one has another length "
          "than it had, or can no longer be read",
          window.size(), window.first_position);
    }
    window_ = std::make_shared<Window>(std::move(window));
  }

  std::shared_ptr<const Rules> rules_;
  Random draws_;
  std::mutex mutex_;
  std::condition_variable_any turn_changed_;
  std::int64_t turn_ = 0;
  std::atomic<std::int64_t> steps_ = -1;

  // These belong to whoever has the turn.
  WindowReader reader_;
  std::shared_ptr<const Window> window_;
  std::vector<Group> groups_;
  Cursor cursor_;
  Progress progress_;
};

}  // namespace

std::shared_ptr<EpochPlan> windowed_plan(std::shared_ptr<const Rules> rules, const Order& order,
                                         std::shared_ptr<LengthTable> lengths,
                                         const Cursor& start) {
  return std::make_shared<WindowedPlan>(std::move(rules), order, std::move(lengths), start);
}

}  // namespace stoker::detail
