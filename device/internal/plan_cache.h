#pragma once

#include <map>
#include <memory>
#include <mutex>

namespace stoker {

/// Keeps what a library has worked out for each set of shapes. It starts afresh when it is full,
/// which bounds the memory of a program whose shapes never repeat.
template <class Key, class Plan>
class PlanCache {
 public:
  /// Constructs the plan from `arguments` if there is none for `key`.
  template <class... Arguments>
  std::shared_ptr<Plan> get(const Key& key, const Arguments&... arguments) {
    const std::scoped_lock lock(mutex_);
    if (plans_.size() == most_plans) plans_.clear();
    auto& plan = plans_[key];
    if (!plan) plan = std::make_shared<Plan>(arguments...);
    return plan;
  }

 private:
  static constexpr std::size_t most_plans = 1024;

  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Plan>> plans_;
};

}  // namespace stoker
