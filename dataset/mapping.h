#pragma once

#include <stoker/dataset/concept.h>
#include <stoker/dataset/record.h>

/// How `map` calls its function, on datasets and on streams.
namespace stoker::detail {

/// Copies of a tensor share its memory, so one that has other holders is cloned.
Tensor unshared(Tensor tensor);
Record unshared(Record record);

/// The function may change a `Record` or a `Tensor` in place, and its source stays as it is.
template <class Item, Takes<Item> Function>
auto apply_map(const Function& function, Item item) {
  if constexpr (std::same_as<Item, Record> || std::same_as<Item, Tensor>) {
    item = unshared(std::move(item));
  }
  return call_with(function, item);
}

template <class Function, class Item>
using Mapped = decltype(apply_map(std::declval<const Function&>(), std::declval<Item>()));

}  // namespace stoker::detail
