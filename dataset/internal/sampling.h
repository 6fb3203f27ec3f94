#pragma once

#include <stoker/dataset/concept.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/tensor/random.h>

#include <atomic>
#include <exception>
#include <vector>

/// For looking at some of a dataset, outside a loader.
namespace stoker {

/// Up to `most` ascending indices below `size`, always the same ones.
inline std::vector<std::int64_t> spread_indices(std::int64_t size, std::int64_t most) {
  std::vector<std::int64_t> indices(std::min(size, most));
  Random random;
  // A random one from each stretch: a fixed step could fall in with the order of the classes.
  for (std::int64_t i = 0, count = std::ssize(indices); i < count; ++i) {
    indices[i] = i * size / count + random.below(size / count);
  }
  return indices;
}

/// `function(i)` for each i below `count`, within the CPU budget. Of several errors, the first is
/// thrown.
template <class Function>
void for_each_in_parallel(std::int64_t count, const Function& function) {
  constexpr std::int64_t most_tasks = 4096;
  if (count == 0) return;
  const auto grain = ceil_div(count, most_tasks);
  std::vector<std::exception_ptr> errors(ceil_div(count, grain));
  std::atomic<bool> is_interrupted = false;
  std::exception_ptr interruption;
  cpu::parallel_ranges(count, grain, [&](std::int64_t first, std::int64_t last) {
    try {
      for (auto i = first; i < last && !is_interrupted; ++i) {
        detail::check_interrupt();
        function(i);
      }
    } catch (const Interruption&) {
      if (!is_interrupted.exchange(true)) interruption = std::current_exception();
    } catch (...) {
      errors[first / grain] = std::current_exception();
    }
  });
  if (interruption) std::rethrow_exception(interruption);
  for (const auto& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

/// The same for each item, with the results.
template <class Item, class Function>
auto in_parallel(const std::vector<Item>& items, const Function& function) {
  std::vector<std::invoke_result_t<Function, Item>> results(items.size());
  for_each_in_parallel(std::ssize(items), [&](std::int64_t i) { results[i] = function(items[i]); });
  return results;
}

/// `function(index)` for sample `first` or, if that gives a `SampleError`, for one of a few spread
/// over the rest, so that a bad one is raised or skipped in its turn. If all do, the first is
/// thrown.
template <class Function>
auto from_first_good_sample(std::int64_t first, std::int64_t size, const Function& function) {
  constexpr std::int64_t most_tried = 64;
  std::exception_ptr error;
  for (auto index = first; index < size; index += ceil_div(size - first, most_tried)) {
    try {
      return function(index);
    } catch (const SampleError&) {
      if (!error) error = std::current_exception();
    }
  }
  std::rethrow_exception(error);
}

}  // namespace stoker
