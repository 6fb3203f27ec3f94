#pragma once

#include <stoker/dataloader/statistics.h>
#include <stoker/dataset/dataset.h>
#include <stoker/dataset/list_of.h>
#include <stoker/tensor/random.h>

#include <functional>
#include <memory>
#include <span>

namespace stoker {
namespace detail {

/// The index at each position of one epoch. Any thread may ask for any stretch.
struct Order {
  std::int64_t size = 0;
  std::function<void(std::int64_t first, std::span<std::int64_t> indices)> fill;
  std::int64_t hash = 0;  // Of an order that the settings alone do not decide.
};

struct OrderRequest {
  std::int64_t samples;  // In the dataset.
  std::uint64_t seed;
  std::int64_t epoch;
};

struct SamplerRules {
  std::string description;  // As a loader's state holds it.
  std::function<Order(const OrderRequest&)> order;
  bool is_own = false;
  /// For a mixture: counts these samples towards their datasets.
  std::function<void(std::span<const std::int64_t>, std::vector<MixedCount>&)> tally = {};
};

}  // namespace detail

/// Says which samples an epoch has, and in what order, in place of each one once. Ranks share out
/// what it gives, so it is the same on all of them.
class Sampler {
 public:
  using Function = std::function<ListOf<std::int64_t>(std::int64_t epoch, Random& random)>;

  /// None.
  Sampler() = default;
  /// Your own, which gives an epoch's indices. The loader's thread calls it when that epoch is
  /// first needed, and not ahead of time.
  template <std::convertible_to<Function> F>
  Sampler(F function) : rules_(own(std::move(function))) {}  // NOLINT(google-explicit-constructor)
  explicit Sampler(detail::SamplerRules rules)
      : rules_(std::make_shared<const detail::SamplerRules>(std::move(rules))) {}

  /// Null for none.
  const detail::SamplerRules* rules() const { return rules_.get(); }

 private:
  static std::shared_ptr<const detail::SamplerRules> own(Function function);

  std::shared_ptr<const detail::SamplerRules> rules_;
};

struct DrawOptions {
  /// In an epoch. By default as many as the dataset has, or as can be drawn without replacement.
  std::int64_t samples = 0;
  bool replacement = true;
};

/// Draws each sample in proportion to its weight in the list.
Sampler weighted_sampler(ListOf<double> list, const DrawOptions& options = {});

/// Draws each label equally often.
Sampler balanced_sampler(const ListOf<std::int64_t>& labels, const DrawOptions& options = {});
Sampler balanced_sampler(const Dataset& dataset, const DrawOptions& options = {});

/// Draws every sample with the same chance. It takes no memory.
Sampler random_sampler(const DrawOptions& options = {});

}  // namespace stoker
