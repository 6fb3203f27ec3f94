#pragma once

#include <functional>
#include <numeric>

namespace cub {

/// As CUB promises, the first lane alone gets the result.
template <class T>
struct WarpReduce {
  struct TempStorage {};

  explicit WarpReduce(TempStorage& /*storage*/) {}

  template <class Merge>
  T Reduce(T value, Merge merge) const {
    const auto all = simulator::values_of_warp(value);
    return simulator::thread_number() % simulator::warp_size == 0
               ? std::accumulate(all.begin() + 1, all.end(), all[0], merge)
               : T{NAN};
  }
  T Sum(T value) const { return Reduce(value, std::plus()); }
};

}  // namespace cub
