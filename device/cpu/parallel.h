#pragma once

#include <stoker/device/shape.h>

#include <algorithm>
#include <cstdint>
#include <functional>

namespace stoker::cpu {

/// Elements that are worth a task of their own in a kernel that does little with each.
inline constexpr std::int64_t task_elements = 16384;

void run_tasks(std::int64_t count, const std::function<void(std::int64_t)>& task);

/// Runs `task(0)` to `task(count - 1)` within the CPU budget, in any order.
template <class Task>
void parallel_for(std::int64_t count, const Task& task) {
  if (count == 1) {
    task(0);
  } else if (count > 1) {
    run_tasks(count, std::cref(task));
  }
}

/// Runs `task(begin, end)` on consecutive ranges of `grain` that cover 0 to `count`.
template <class Task>
void parallel_ranges(std::int64_t count, std::int64_t grain, const Task& task) {
  parallel_for(ceil_div(count, grain),
               [&](std::int64_t i) { task(i * grain, std::min(count, (i + 1) * grain)); });
}

/// The grain for rows of `row_elements` each.
inline std::int64_t rows_per_task(std::int64_t row_elements) {
  return ceil_div(task_elements, std::max<std::int64_t>(row_elements, 1));
}

}  // namespace stoker::cpu
