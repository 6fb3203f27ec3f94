#pragma once

#include <stoker/dataset/record.h>

#include <functional>

/// How `map` calls its function, on datasets and on streams.
namespace stoker::detail {

/// Copies of a tensor share its memory, so one that has other holders is cloned.
Tensor unshared(Tensor tensor);
Record unshared(Record record);

template <class Function, class Item>
concept Maps = std::invocable<const Function&, Item> || std::invocable<const Function&, Item&>;

/// The function may change a `Record` or a `Tensor` in place, and its source stays as it is.
template <class Item, Maps<Item> Function>
auto apply_map(const Function& function, Item item) {
  if constexpr (std::same_as<Item, Record> || std::same_as<Item, Tensor>) {
    item = unshared(std::move(item));
  }
  if constexpr (std::invocable<const Function&, Item>) {
    return std::invoke(function, std::move(item));
  } else {
    return std::invoke(function, item);
  }
}

template <class Function, class Item>
using Mapped = decltype(apply_map(std::declval<const Function&>(), std::declval<Item>()));

}  // namespace stoker::detail
