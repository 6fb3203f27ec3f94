#pragma once

#include <stoker/dataloader/engine.h>

#include <cstdint>
#include <vector>

namespace stoker::detail {

/// Says which samples make each batch. Batches have tickets that count on through the epochs, and a
/// plan is a function of its ticket alone, so timing and the number of workers cannot change it.
class Planner {
 public:
  /// Throws if there would be no batch.
  Planner(std::int64_t samples, const LoaderOptions& options);

  std::int64_t batches() const { return batches_; }
  std::int64_t items() const { return items_; }
  /// Throws if the epoch is negative or absurdly large.
  std::int64_t first_ticket(std::int64_t epoch) const;

  std::int64_t sequence(std::int64_t ticket) const { return ticket % batches_; }
  Progress progress(std::int64_t ticket) const;
  std::int64_t batch_size(std::int64_t ticket) const;
  /// The plan points into `indices`.
  BatchPlan plan(std::int64_t ticket, std::vector<std::int64_t>& indices) const;

 private:
  std::int64_t samples_;
  std::int64_t batch_size_;
  std::int64_t batches_;
  std::int64_t items_;
  bool shuffle_;
  std::uint64_t seed_;
};

}  // namespace stoker::detail
