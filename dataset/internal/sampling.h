#pragma once

#include <stoker/device/cpu/parallel.h>
#include <stoker/tensor/random.h>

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

/// `function(item)` for each item, within the CPU budget. Of several errors, the first is thrown.
template <class Item, class Function>
auto in_parallel(const std::vector<Item>& items, const Function& function) {
  std::vector<std::invoke_result_t<Function, Item>> results(items.size());
  std::vector<std::exception_ptr> errors(items.size());
  cpu::parallel_for(std::ssize(items), [&](std::int64_t i) {
    try {
      results[i] = function(items[i]);
    } catch (...) {
      errors[i] = std::current_exception();
    }
  });
  for (const auto& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return results;
}

}  // namespace stoker
