#pragma once

#include <stoker/dataset/combinators.h>

/// A split has one part for each share. The shares add up to 1, and the parts are disjoint and
/// cover the dataset. They depend on the seed alone, so every rank makes the same.
namespace stoker {
namespace detail {

std::vector<IndexMap> random_parts(std::int64_t samples, const std::vector<double>& shares,
                                   std::uint64_t seed);

}  // namespace detail

/// Each part is in a random order. It takes no memory and reads nothing.
template <IndexedDataset D>
auto random_split(D dataset, const std::vector<double>& shares, std::uint64_t seed = 0) {
  const detail::HandleOf<D> all(std::move(dataset));
  std::vector<detail::HandleOf<D>> parts;
  for (const auto& part : detail::random_parts(all.size(), shares, seed)) {
    parts.push_back(detail::reindex(all, part));
  }
  return parts;
}

/// Ascending indices for each part, with its share of the samples of each label in the list,
/// rounded up or down so that the parts come out right in all. The first part always has one of
/// each.
std::vector<std::vector<std::int64_t>> stratified_indices(const ListOf<std::int64_t>& list,
                                                          const std::vector<double>& shares,
                                                          std::uint64_t seed = 0);

/// The same, but that samples with one value in `field`, such as a patient's, stay together. The
/// shares are met as nearly as whole groups allow.
std::vector<std::vector<std::int64_t>> grouped_indices(const Dataset& dataset,
                                                       const std::string& field,
                                                       const std::vector<double>& shares,
                                                       std::uint64_t seed = 0);

/// The `label` of every sample.
std::vector<std::int64_t> read_labels(const Dataset& dataset);

/// Splits by the field `label`.
std::vector<Dataset> stratified_split(const Dataset& dataset, const std::vector<double>& shares,
                                      std::uint64_t seed = 0);

}  // namespace stoker
