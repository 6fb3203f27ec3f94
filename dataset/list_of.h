#pragma once

#include <ranges>
#include <utility>
#include <vector>

namespace stoker {

/// A parameter that takes a list of any type of number, such as a `std::vector<int>` for indices.
template <class T>
struct ListOf {
  // NOLINTBEGIN(google-explicit-constructor)
  ListOf(std::vector<T> list = {}) : values(std::move(list)) {}
  ListOf(std::initializer_list<T> list) : values(list) {}
  template <std::ranges::common_range R, class Value = std::ranges::range_value_t<R>>
    requires(std::integral<Value> || (std::floating_point<Value> && std::floating_point<T>))
  ListOf(const R& list) : values(std::ranges::begin(list), std::ranges::end(list)) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<T> values;
};

}  // namespace stoker
