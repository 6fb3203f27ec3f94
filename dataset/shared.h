#pragma once

#include <stoker/dataset/concept.h>

#include <memory>
#include <utility>

namespace stoker {

/// A dataset behind a pointer: for one that cannot be moved, or that several loaders use.
template <IndexedDataset D>
class Shared {
 public:
  explicit Shared(std::shared_ptr<D> dataset) : dataset_(std::move(dataset)) {}

  std::int64_t size() const { return static_cast<std::int64_t>(dataset_->size()); }
  auto get(std::int64_t index, const std::stop_token& stop) const {
    return get_item(std::as_const(*dataset_), index, stop);
  }

  std::optional<std::int64_t> length(std::int64_t index) const {
    return stated_length(std::as_const(*dataset_), index);
  }
  std::string fingerprint() const { return fingerprint_of(std::as_const(*dataset_)); }

 private:
  std::shared_ptr<D> dataset_;
};

}  // namespace stoker
