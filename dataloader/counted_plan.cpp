#include <stoker/dataloader/internal/draws.h>
#include <stoker/dataloader/internal/epoch_plan.h>

namespace stoker::detail {
namespace {

class CountedPlan final : public EpochPlan {
 public:
  CountedPlan(std::shared_ptr<const Rules> rules, Order order, const Cursor& start)
      : EpochPlan(start),
        rules_(std::move(rules)),
        order_(std::move(order)),
        draws_(epoch_draws(rules_->options.seed, start.epoch)),
        end_(order_.size -
             (rules_->options.drop_last ? (order_.size - start.position) % rules_->step_size : 0)),
        steps_(ceil_div(end_ - start.position, rules_->step_size)) {}

  std::optional<std::int64_t> steps() const override { return steps_; }

  bool plan(std::int64_t number, Step& step, Hand& /*hand*/) override {
    const auto position = position_of(number);
    const auto [first, count] = rules_->share_of(end_ - position);
    step.epoch = draws_;
    step.first_position = position + first;
    step.indices.resize(count);
    const auto within = std::clamp<std::int64_t>(order_.size - step.first_position, 0, count);
    if (within > 0) order_.fill(step.first_position, std::span(step.indices).first(within));
    for (auto row = within; row < count; ++row) {
      order_.fill(step.position(row) % order_.size, {&step.indices[row], 1});
    }
    const auto done = std::min(position + rules_->step_size, end_);
    step.after = {start().epoch, start().step + number + 1, done, 0, order_.hash};
    step.progress = {start().epoch, done, end_};
    return true;
  }

  bool replace(Step& step, std::int64_t row, int attempt) const override {
    Random random = draws_for(Purpose::Replacing, draws_).fork(step.position(row)).fork(attempt);
    order_.fill(random.below(order_.size), {&step.indices[row], 1});
    return true;
  }

  Count count() override {
    if (steps_ == 0) return {};
    const auto full = rules_->share_of(rules_->step_size).count;
    const auto last = rules_->share_of(end_ - position_of(steps_ - 1)).count;
    return {steps_ - (last == 0 ? 1 : 0), (steps_ - 1) * full + last};
  }

 private:
  std::int64_t position_of(std::int64_t number) const {
    return start().position + number * rules_->step_size;
  }

  std::shared_ptr<const Rules> rules_;
  Order order_;
  Random draws_;
  std::int64_t end_;
  std::int64_t steps_;
};

}  // namespace

std::shared_ptr<EpochPlan> counted_plan(std::shared_ptr<const Rules> rules, Order order,
                                        const Cursor& start) {
  return std::make_shared<CountedPlan>(std::move(rules), std::move(order), start);
}

}  // namespace stoker::detail
