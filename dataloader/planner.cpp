#include <stoker/dataloader/internal/planner.h>
#include <stoker/dataloader/permutation.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <numeric>

namespace stoker::detail {

Planner::Planner(std::int64_t samples, const LoaderOptions& options)
    : samples_(samples),
      batch_size_(std::min(options.batch_size, samples)),
      shuffle_(options.shuffle),
      seed_(options.seed) {
  if (options.batch_size < 1) fail("the batch size is {} and must be positive", options.batch_size);
  if (samples < 1) fail("the dataset has no samples");
  if (options.drop_last && samples < options.batch_size) {
    fail("drop_last leaves no batch: there are {} samples, and the batch size is {}", samples,
         options.batch_size);
  }
  items_ = options.drop_last ? samples - samples % batch_size_ : samples;
  batches_ = ceil_div(items_, batch_size_);
}

std::int64_t Planner::first_ticket(std::int64_t epoch) const {
  const auto last = (std::int64_t{1} << 62) / batches_;
  if (epoch < 0 || epoch > last) fail("the epoch is {} and must be from 0 to {}", epoch, last);
  return epoch * batches_;
}

std::int64_t Planner::batch_size(std::int64_t ticket) const {
  return std::min(batch_size_, items_ - sequence(ticket) * batch_size_);
}

Progress Planner::progress(std::int64_t ticket) const {
  return {ticket / batches_, sequence(ticket) * batch_size_ + batch_size(ticket), items_};
}

BatchPlan Planner::plan(std::int64_t ticket, std::vector<std::int64_t>& indices) const {
  const auto first = sequence(ticket) * batch_size_;
  const Random epoch = Random(seed_).fork(ticket / batches_);
  indices.resize(batch_size(ticket));
  if (shuffle_) {
    Permutation(samples_, epoch).fill(first, indices);
  } else {
    std::iota(indices.begin(), indices.end(), first);
  }
  return {indices, epoch, first};
}

}  // namespace stoker::detail
