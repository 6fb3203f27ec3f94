#pragma once

#include <stoker/dataset/dataset.h>
#include <stoker/dataset/index_map.h>
#include <stoker/dataset/list_of.h>
#include <stoker/dataset/mapping.h>

#include <atomic>
#include <tuple>

/// Each makes a dataset that shares the data of those it is given. A `Dataset` stays one, with its
/// classes, its names and its image files still encoded; any other becomes `Items`.
namespace stoker {
namespace detail {

template <IndexedDataset D>
using HandleOf = std::conditional_t<std::same_as<D, Dataset>, Dataset, Items<ItemOf<const D>>>;

Dataset reindex(const Dataset& dataset, IndexMap map);
Dataset chain(const std::vector<Dataset>& parts);
Dataset merge_fields(const std::vector<Dataset>& parts);
Dataset stack_windows(const Dataset& dataset, std::int64_t length, std::int64_t step);

template <class T>
Items<T> reindex(const Items<T>& items, const IndexMap& map) {
  return Items<T>(
      typename Items<T>::Parts{map.size,
                               [=](std::int64_t i, const std::stop_token& stop) {
                                 return get_named(items, map.old_index(i), stop);
                               },
                               [=](std::int64_t i) { return items.length(map.old_index(i)); },
                               [=] { return map.fingerprint(items.fingerprint()); },
                               {},
                               {},
                               renumbered(items.blocks(), map)});
}

template <class T>
Items<T> chain(const std::vector<Items<T>>& parts) {
  const Chain places = Chain::of(parts);
  return Items<T>(typename Items<T>::Parts{places.size(),
                                           [=](std::int64_t i, const std::stop_token& stop) {
                                             const auto [part, index] = places.find(i);
                                             return get_named(parts[part], index, stop);
                                           },
                                           [=](std::int64_t i) {
                                             const auto [part, index] = places.find(i);
                                             return parts[part].length(index);
                                           },
                                           [=] { return fingerprint_of_all(parts); },
                                           {},
                                           {},
                                           blocks_of_all(parts)});
}

}  // namespace detail

/// The samples at `indices`, in that order.
template <IndexedDataset D>
auto select(D dataset, ListOf<std::int64_t> indices) {
  const detail::HandleOf<D> all(std::move(dataset));
  return detail::reindex(all, detail::IndexMap::listing(all.size(), std::move(indices.values)));
}

/// As `[start:stop:step]` in Python, with a positive step.
template <IndexedDataset D>
auto slice(D dataset, std::int64_t start, std::int64_t stop = INT64_MAX, std::int64_t step = 1) {
  const detail::HandleOf<D> all(std::move(dataset));
  return detail::reindex(all, detail::IndexMap::slicing(all.size(), start, stop, step));
}

template <IndexedDataset D>
auto repeat(D dataset, std::int64_t times) {
  const detail::HandleOf<D> all(std::move(dataset));
  return detail::reindex(all, detail::IndexMap::repeating(all.size(), times));
}

/// `function(item)` in place of each item, whose image files it gets decoded. Workers call it at
/// the same time.
template <IndexedDataset D, Takes<ItemOf<const D>> Function>
auto map(D dataset, Function function) {
  using Result = detail::Mapped<Function, ItemOf<const D>>;
  const detail::HandleOf<D> all(std::move(dataset));
  const auto shared = std::make_shared<const Function>(std::move(function));
  Items<Result> mapped(typename Items<Result>::Parts{
      .size = all.size(),
      .get = [=](std::int64_t i, const std::stop_token& stop) -> Result {
        return detail::apply_map(*shared, get_item(all, i, stop));
      },
      .fingerprint = [=] { return all.fingerprint(); },
      .name = [=](std::int64_t i) { return all.name(i); },
      .blocks = all.blocks()});
  if constexpr (std::same_as<D, Dataset> && std::same_as<Result, Record>) {
    return Dataset(std::move(mapped), all.classes());
  } else {
    return mapped;
  }
}

/// The fields with these names, and no others.
Dataset keep_fields(const Dataset& dataset, const std::vector<std::string>& names);

namespace detail {

template <class D, class Predicate>
IndexMap passing(const D& dataset, const Predicate& predicate) {
  std::atomic<std::int64_t> unread = 0;
  IndexMap kept = IndexMap::filtering(dataset.size(), [&](std::int64_t index) -> bool {
    bool was_read = false;
    try {
      auto item = get_item(dataset, index, {});
      was_read = true;
      return static_cast<bool>(std::invoke(predicate, item));
    } catch (const Interruption&) {
      throw;
    } catch (...) {
      if (was_read) rethrow_for_sample(index);
      ++unread;
      return true;
    }
  });
  if (unread > 0 && unread == dataset.size()) get_named(dataset, 0, {});  // For its error.
  return kept;
}

}  // namespace detail

/// The samples that `predicate` is true of. It reads them all now, on several threads. One that
/// cannot be read stays, for a loader's `on_error` to deal with, unless none can.
template <IndexedDataset D, std::invocable<ItemOf<const D>&> Predicate>
auto filter(D dataset, const Predicate& predicate) {
  const detail::HandleOf<D> all(std::move(dataset));
  return detail::reindex(all, detail::passing(all, predicate));
}

/// The predicate sees only these fields, so a choice by `label` decodes no image.
template <std::invocable<Record&> Predicate>
Dataset filter(const Dataset& dataset, const std::vector<std::string>& fields,
               const Predicate& predicate) {
  return detail::reindex(dataset, detail::passing(keep_fields(dataset, fields), predicate));
}

/// One after another. Fields are matched by name, and so are classes: labels are renumbered if the
/// datasets list different ones.
template <IndexedDataset D>
auto concatenate(std::vector<D> datasets) {
  return detail::chain(std::vector<detail::HandleOf<D>>(std::make_move_iterator(datasets.begin()),
                                                        std::make_move_iterator(datasets.end())));
}

template <IndexedDataset D>
auto concatenate(std::initializer_list<D> datasets) {
  return concatenate(std::vector<D>(datasets));
}

template <IndexedDataset First, IndexedDataset... Others>
auto concatenate(First first, Others... others) {
  using Handle =
      std::conditional_t<(std::same_as<Others, Dataset> || ...), Dataset, detail::HandleOf<First>>;
  return detail::chain(std::vector<Handle>{Handle(std::move(first)), Handle(std::move(others))...});
}

/// Datasets of one size, side by side. Records become one record with all their fields, and other
/// items a `std::tuple`.
template <IndexedDataset... Ds>
auto zip(Ds... datasets) {
  if constexpr ((RecordDataset<Ds> && ...)) {
    return detail::merge_fields({Dataset(std::move(datasets))...});
  } else {
    using Tuple = std::tuple<ItemOf<const Ds>...>;
    return [](const auto&... parts) {
      return Items<Tuple>(typename Items<Tuple>::Parts{
          .size = detail::zipped_size({parts.size()...}),
          .get = [=](std::int64_t i,
                     const std::stop_token& stop) { return Tuple{get_item(parts, i, stop)...}; },
          .fingerprint = [=] { return detail::joint_fingerprint({parts.fingerprint()...}); }});
    }(detail::HandleOf<Ds>(std::move(datasets))...);
  }
}

/// Every run of `length` samples that starts at a multiple of `step`. The fields of records gain a
/// first axis of that length, and other items become a `std::vector`.
template <IndexedDataset D>
auto sliding_windows(D dataset, std::int64_t length, std::int64_t step = 1) {
  if constexpr (RecordDataset<D>) {
    return detail::stack_windows(Dataset(std::move(dataset)), length, step);
  } else {
    using Window = std::vector<ItemOf<const D>>;
    const detail::HandleOf<D> all(std::move(dataset));
    const auto starts = detail::IndexMap::sliding(all.size(), length, step);
    return Items<Window>(typename Items<Window>::Parts{
        .size = starts.size,
        .get =
            [=](std::int64_t i, const std::stop_token& stop) {
              Window window;
              for (std::int64_t at = 0; at < length && !stop.stop_requested(); ++at) {
                window.push_back(get_named(all, starts.old_index(i) + at, stop));
              }
              return window;
            },
        .fingerprint =
            [=] { return starts.fingerprint(all.fingerprint() + ' ' + std::to_string(length)); }});
  }
}

}  // namespace stoker
