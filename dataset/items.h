#pragma once

#include <stoker/dataset/blocks.h>
#include <stoker/dataset/concept.h>

#include <functional>
#include <memory>
#include <utility>

namespace stoker {

/// A cheap handle on any dataset of `T`s. It is what the combinators give for your own types.
template <class T>
class Items {
 public:
  struct Parts {
    std::int64_t size;
    std::function<T(std::int64_t, const std::stop_token&)> get;
    std::function<std::optional<std::int64_t>(std::int64_t)> length = {};
    std::function<std::string()> fingerprint = {};
    std::function<std::string(std::int64_t)> name = {};
    std::function<std::shared_ptr<void>()> hold = {};
    FindBlocks blocks = {};
  };

  explicit Items(Parts parts) : parts_(std::make_shared<const Parts>(std::move(parts))) {}

  template <IndexedDataset D>
    requires(!std::same_as<D, Items>)
  explicit Items(D dataset) : Items(parts_of(std::make_shared<const D>(std::move(dataset)))) {}

  std::int64_t size() const { return parts_->size; }
  T get(std::int64_t index, const std::stop_token& stop = {}) const {
    check_index(index, size());
    return parts_->get(index, stop);
  }
  std::optional<std::int64_t> length(std::int64_t index) const {
    check_index(index, size());
    return parts_->length ? parts_->length(index) : std::nullopt;
  }
  std::string fingerprint() const { return parts_->fingerprint ? parts_->fingerprint() : ""; }

  const FindBlocks& blocks() const { return parts_->blocks; }
  std::string name(std::int64_t index) const { return parts_->name ? parts_->name(index) : ""; }

  std::shared_ptr<void> hold() const { return parts_->hold ? parts_->hold() : nullptr; }

 private:
  template <class D>
  static Parts parts_of(const std::shared_ptr<const D>& dataset) {
    Parts parts{static_cast<std::int64_t>(dataset->size()),
                [dataset](std::int64_t index, const std::stop_token& stop) -> T {
                  return get_item(*dataset, index, stop);
                },
                [dataset](std::int64_t index) { return stated_length(*dataset, index); },
                [dataset] { return fingerprint_of(*dataset); }};
    parts.blocks = blocks_of(*dataset);
    if constexpr (requires { dataset->hold(); }) {
      parts.hold = [dataset] { return std::shared_ptr<void>(new auto(dataset->hold())); };
    }
    return parts;
  }

  std::shared_ptr<const Parts> parts_;
};

template <IndexedDataset D>
Items(D) -> Items<ItemOf<const D>>;

}  // namespace stoker
