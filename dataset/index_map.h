#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

/// The arithmetic of the combinators, which is the same for every type of item.
namespace stoker::detail {

/// A dataset's samples under new numbers. Each maker takes the size of that dataset first.
struct IndexMap {
  std::int64_t size;
  std::function<std::int64_t(std::int64_t)> old_index;

  static IndexMap listing(std::int64_t samples, std::vector<std::int64_t> indices);
  static IndexMap slicing(std::int64_t samples, std::int64_t start, std::int64_t stop,
                          std::int64_t step);
  static IndexMap repeating(std::int64_t samples, std::int64_t times);
  /// The first sample of each window.
  static IndexMap sliding(std::int64_t samples, std::int64_t length, std::int64_t step);
  /// It calls `keeps` on several threads. Of several errors, the first is thrown.
  static IndexMap filtering(std::int64_t samples, const std::function<bool(std::int64_t)>& keeps);

  std::string fingerprint(const std::string& of_dataset) const;
};

/// Datasets end to end.
class Chain {
 public:
  struct Place {
    std::size_t part;
    std::int64_t index;
  };

  /// Throws if there is none.
  explicit Chain(const std::vector<std::int64_t>& sizes);

  template <class Parts>
  static Chain of(const Parts& parts) {
    std::vector<std::int64_t> sizes;
    sizes.reserve(parts.size());
    for (const auto& part : parts) sizes.push_back(part.size());
    return Chain(sizes);
  }

  std::size_t parts() const { return starts_.size() - 1; }
  std::int64_t size() const { return starts_.back(); }
  std::int64_t start(std::size_t part) const { return starts_[part]; }
  std::int64_t size(std::size_t part) const { return starts_[part + 1] - starts_[part]; }
  Place find(std::int64_t index) const;

 private:
  std::vector<std::int64_t> starts_{0};
};

/// The size that they share. Throws if they differ.
std::int64_t zipped_size(const std::vector<std::int64_t>& sizes);

/// One fingerprint for several.
std::string joint_fingerprint(const std::vector<std::string>& fingerprints);

template <class Parts>
std::string fingerprint_of_all(const Parts& parts) {
  std::vector<std::string> each;
  each.reserve(parts.size());
  for (const auto& part : parts) {
    each.push_back(std::to_string(part.size()) + ':' + part.fingerprint());
  }
  return joint_fingerprint(each);
}

}  // namespace stoker::detail
