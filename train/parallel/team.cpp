#include <stoker/train/internal/named_tensors.h>
#include <stoker/train/parallel/team.h>

namespace stoker {

Team::Team(std::span<const Replica> replicas, const FitOptions& options, RunningTotal& loss)
    : replicas_(replicas), options_(options), offered_(replicas.size()) {
  if (replicas.size() * options.ranks.size() > 1)
    summer_ = Summer::make(devices_of(replicas), options.ranks);
  for (int i = 0; i < std::ssize(replicas); ++i) {
    const auto on_full = [this, i] {
      if (rounds_ == options_.accumulate) offer_next(i);
    };
    steppers_.emplace_back(replicas[i], options, i == 0 ? &loss : nullptr,
                           summer_ ? on_full : std::function<void()>());
  }
}

std::vector<Device> Team::devices_of(std::span<const Replica> replicas) {
  std::vector<Device> devices;
  for (const Replica& replica : replicas) devices.push_back(replica.optimizer.device());
  return devices;
}

void Team::begin_step(std::int64_t steps_done) {
  for (Stepper& stepper : steppers_) stepper.begin_step(steps_done);
}

void Team::add(const Round& round) {
  ++rounds_;
  rows_ += round.rows;
  busy_ = round.batches.size();
  for (std::size_t i = 0; i < busy_; ++i) steppers_[i].add(round.batches[i]);
}

void Team::offer_next(int replica) {
  summer_->offer(replica, steppers_[replica].buckets().tensors()[offered_[replica]++]);
}

void Team::end_step() {
  for (int i = 0; summer_ && i < std::ssize(steppers_); ++i) {
    const Buckets& buckets = steppers_[i].buckets();
    if (std::cmp_greater_equal(i, busy_) && options_.accumulate == 1) buckets.clear();
    while (offered_[i] < buckets.tensors().size()) offer_next(i);
    offered_[i] = 0;
  }
  if (summer_) summer_->finish();
  for (Stepper& stepper : steppers_) stepper.end_step(rows_);
  rounds_ = rows_ = 0;
}

void Team::follow_the_first() const {
  if (!summer_) return;
  const Record tensors = first().tensors(false);
  for (const auto& [name, tensor] : tensors) options_.ranks.broadcast(tensor);
  for (std::size_t i = 1; i < steppers_.size(); ++i)
    copy_by_name(tensors, steppers_[i].tensors(false));
}

Team::Generators Team::generators() const {
  Generators all(replicas_.size() * options_.ranks.size());
  for (std::size_t i = 0; i < replicas_.size(); ++i) {
    for (const auto& [name, generator] : replicas_[i].model.generators()) {
      const auto states = options_.ranks.gather(generator.item<std::int64_t>());
      for (std::size_t rank = 0; rank < states.size(); ++rank)
        all[rank * replicas_.size() + i].push_back(states[rank]);
    }
  }
  return all;
}

void Team::set_generators(const Generators& saved) const {
  if (!summer_) return;
  const auto firsts = generators().front();
  for (std::size_t i = 0; i < replicas_.size(); ++i) {
    const std::uint64_t number = options_.ranks.rank() * replicas_.size() + i;
    for (std::size_t place = 0; const auto& [name, generator] : replicas_[i].model.generators()) {
      const auto state = number < saved.size()
                             ? saved[number].at(place)
                             : static_cast<std::int64_t>(firsts.at(place) + (number << 48));
      generator.copy_from(Tensor::from(std::vector{state}).reshape({}));
      ++place;
    }
  }
}

}  // namespace stoker
