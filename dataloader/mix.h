#pragma once

#include <stoker/dataloader/sampler.h>
#include <stoker/dataset/combinators.h>
#include <stoker/dataset/sequences.h>

namespace stoker {

enum class MixBy : std::uint8_t { Samples, Tokens };

struct MixOptions {
  /// What the weights are shares of. For tokens, every sample's length is taken when mixing.
  MixBy by = MixBy::Samples;
  /// In an epoch. By default, as many as the datasets have together.
  std::int64_t samples = 0;
  /// For tokens: the fields whose length counts, as in `Sequences`.
  std::vector<SequenceField> fields = {};
};

/// Datasets end to end, and the order in which they take turns. A loader takes it as its dataset.
template <class D>
struct Mixture {
  D dataset;
  Sampler sampler;
};

namespace detail {

Sampler mixing_sampler(const Chain& parts, const std::vector<double>& weights,
                       const MixOptions& options,
                       const std::function<std::int64_t(std::int64_t)>& length);

}  // namespace detail

/// Takes from each dataset in proportion to its weight, evenly throughout. Each is read in a
/// shuffled order, and in a new one whenever it is spent; the next epoch goes on from there.
template <IndexedDataset D>
auto mix(const std::vector<D>& datasets, const std::vector<double>& weights,
         const MixOptions& options = {}) {
  const auto all = concatenate(datasets);
  const auto length = [&](std::int64_t index) {
    return detail::sample_length(all, index, options.fields, {});
  };
  return Mixture<detail::HandleOf<D>>{
      all, detail::mixing_sampler(detail::Chain::of(datasets), weights, options, length)};
}

template <IndexedDataset D>
auto mix(std::initializer_list<D> datasets, const std::vector<double>& weights,
         const MixOptions& options = {}) {
  return mix(std::vector<D>(datasets), weights, options);
}

}  // namespace stoker
