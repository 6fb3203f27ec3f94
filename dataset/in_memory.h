#pragma once

#include <stoker/dataset/dataset.h>

#include <string>
#include <vector>

namespace stoker {

/// Items of any type, held in a vector.
template <class Item>
class InMemoryDataset {
 public:
  explicit InMemoryDataset(std::vector<Item> items) : items_(std::move(items)) {}

  std::int64_t size() const { return std::ssize(items_); }
  Item get(std::int64_t index) const { return items_.at(index); }

 private:
  std::vector<Item> items_;
};

/// A dataset whose sample i is row i of each tensor. CPU tensors are shared, not copied, so leave
/// them unchanged while a loader reads them. Contiguous ones are the quickest.
Dataset from_tensors(const Record& columns, std::vector<std::string> classes = {});

}  // namespace stoker
