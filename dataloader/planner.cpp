#include <stoker/dataloader/internal/block_order.h>
#include <stoker/dataloader/internal/draws.h>
#include <stoker/dataloader/internal/planner.h>
#include <stoker/dataloader/internal/window.h>
#include <stoker/dataset/permutation.h>
#include <stoker/device/internal/fail.h>

#include <numeric>

namespace stoker::detail {
namespace {

Order each_once(const Rules& rules, std::int64_t epoch) {
  const auto lowest = rules.first_index;
  if (!rules.options.shuffle) {
    return {rules.samples, [lowest](std::int64_t first, std::span<std::int64_t> indices) {
              std::iota(indices.begin(), indices.end(), lowest + first);
            }};
  }
  const Random random = epoch_draws(rules.options.seed, epoch);
  const auto fill = rules.blocks
                        ? block_order(rules.blocks, random).fill
                        : std::bind_front(&Permutation::fill, Permutation(rules.samples, random));
  return {rules.samples, [=](std::int64_t first, std::span<std::int64_t> indices) {
            fill(first, indices);
            for (auto& index : indices) index += lowest;
          }};
}

Order shuffled(const Order& order, Random random) {
  const Permutation permutation(order.size, random);
  return {order.size,
          [=](std::int64_t first, std::span<std::int64_t> indices) {
            permutation.fill(first, indices);
            for (auto& index : indices) order.fill(index, {&index, 1});
          },
          order.hash};
}

}  // namespace

Planner::Planner(std::shared_ptr<const Rules> rules) : rules_(std::move(rules)) {
  forget();
  if (may_look_ahead()) order_of(0);
}

bool Planner::may_look_ahead() const {
  return !rules_->is_stream() && (rules_->sampler == nullptr || !rules_->sampler->is_own);
}

void Planner::forget() {
  if (!may_look_ahead()) order_.first = -1;
  count_.first = -1;
  if (rules_->grouping() != nullptr && !rules_->is_stream()) {
    lengths_ = std::make_shared<LengthTable>(rules_->first_index + rules_->samples);
  }
}

const Order& Planner::order_of(std::int64_t epoch) {
  const Rules& rules = *rules_;
  if (order_.first == epoch || rules.is_stream()) return order_.second;
  Order order = rules.sampler != nullptr
                    ? rules.sampler->order({rules.samples, rules.options.seed, epoch})
                    : each_once(rules, epoch);
  if (order.size == 0) fail("the sampler gave no samples for epoch {}", epoch);
  if (rules.options.drop_last && rules.grouping() == nullptr && order.size < rules.step_size) {
    fail("drop_last leaves no batch: there are {} samples, and a step takes {}", order.size,
         rules.step_size);
  }
  if (rules.sampler != nullptr && rules.sampler->is_own && rules.options.shuffle) {
    order = shuffled(order, epoch_draws(rules.options.seed, epoch));
  }
  order_ = {epoch, std::move(order)};
  return order_.second;
}

std::shared_ptr<EpochPlan> Planner::plan(const Cursor& start) {
  const Order& order = order_of(start.epoch);
  if (start.step > 0 && start.order_hash != order.hash) {
    fail("the sampler gives other indices for epoch {} than when the state was saved", start.epoch);
  }
  if (!rules_->is_stream() && start.position > order.size) {
    fail("the state is at position {}, and the epoch has {} samples", start.position, order.size);
  }
  return rules_->plans_in_turns() ? windowed_plan(rules_, order, lengths_, start)
                                  : counted_plan(rules_, order, start);
}

EpochPlan::Count Planner::count(std::int64_t epoch) {
  if (rules_->is_stream()) {
    fail("the length of a stream is not known; count its batches as they come, or train by steps");
  }
  if (count_.first != epoch) count_ = {epoch, plan({epoch})->count()};
  return count_.second;
}

}  // namespace stoker::detail
