#pragma once

#include <stoker/dataloader/engine.h>
#include <stoker/dataset/per_worker.h>

#include <vector>

namespace stoker {

/// Turns the items of one batch into the batch. It takes them as a `std::vector`, by value or by
/// any reference, or as a `std::span`. Workers call it at the same time, so it is const.
template <class B, class Item>
concept BatcherOf =
    std::invocable<const B&, std::vector<Item>> || std::invocable<const B&, std::vector<Item>&>;

template <class Item, BatcherOf<Item> B>
auto call_batcher(const B& batcher, std::vector<Item>& items) {
  if constexpr (std::invocable<const B&, std::vector<Item>>) {
    return std::invoke(batcher, std::move(items));
  } else {
    return std::invoke(batcher, items);
  }
}

template <class B, class Item>
using BatchOf =
    decltype(call_batcher(std::declval<const B&>(), std::declval<std::vector<Item>&>()));

/// The batcher when none is given: the batch is the vector of items.
struct KeepItems {
  template <class Item>
  std::vector<Item> operator()(std::vector<Item> items) const {
    return items;
  }
};

namespace detail {

template <class D, class B>
MakeBatch batch_maker(const std::shared_ptr<D>& dataset, const std::shared_ptr<const B>& batcher) {
  return [=](std::span<const std::int64_t> indices, const std::stop_token& stop) -> AnyBatch {
    std::vector<ItemOf<D>> items;
    items.reserve(indices.size());
    try {
      for (const auto index : indices) {
        if (stop.stop_requested()) return nullptr;
        items.push_back(get_item(*dataset, index, stop));
      }
    } catch (...) {
      rethrow_for_sample(indices[items.size()]);
    }
    return std::make_shared<BatchOf<B, ItemOf<D>>>(call_batcher(*batcher, items));
  };
}

template <IndexedDataset D, class B>
Pipeline item_pipeline(D dataset, B batcher) {
  const auto shared = std::make_shared<const D>(std::move(dataset));
  return {
      .samples = static_cast<std::int64_t>(shared->size()),
      .start_worker = [make = batch_maker(shared, std::make_shared<const B>(std::move(batcher)))] {
        return make;
      }};
}

template <class D, class B>
Pipeline item_pipeline(PerWorker<D> dataset, B batcher) {
  const auto shared = std::make_shared<const B>(std::move(batcher));
  const auto samples = static_cast<std::int64_t>(dataset.open().size());
  return {.samples = samples, .start_worker = [shared, open = std::move(dataset.open)] {
            return batch_maker(std::shared_ptr<D>(new D(open())), shared);
          }};
}

template <class D>
struct LoadedItem {};

template <IndexedDataset D>
struct LoadedItem<D> {
  using Type = ItemOf<const D>;
};

template <class D>
struct LoadedItem<PerWorker<D>> {
  using Type = ItemOf<D>;
};

}  // namespace detail

/// The item type of an `IndexedDataset` or a `PerWorker`.
template <class D>
using LoadedItem = typename detail::LoadedItem<D>::Type;

}  // namespace stoker
