#include <stoker/dataloader/internal/draws.h>
#include <stoker/dataloader/sampler.h>
#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/permutation.h>
#include <stoker/dataset/split.h>
#include <stoker/device/internal/fail.h>

#include <cmath>
#include <format>
#include <numeric>
#include <unordered_map>

namespace stoker {

using namespace detail;

namespace {

using Weights = std::vector<double>;

Random draws_of(const OrderRequest& request) {
  return draws_for(Purpose::Sampling, epoch_draws(request.seed, request.epoch));
}

Order listed_order(std::vector<std::int64_t> indices) {
  const auto list = std::make_shared<const std::vector<std::int64_t>>(std::move(indices));
  return {std::ssize(*list), [list](std::int64_t first, std::span<std::int64_t> out) {
            std::copy_n(list->begin() + first, out.size(), out.begin());
          }};
}

/// Each position has a generator of its own.
template <class Draw>
Order independent_draws(std::int64_t count, Random random, const Draw& draw) {
  return {count, [=](std::int64_t position, std::span<std::int64_t> indices) {
            for (auto& index : indices) index = draw(random.fork(position++));
          }};
}

/// Of the `possible` ones that there are without replacement.
std::int64_t count_to_draw(const DrawOptions& options, std::int64_t samples,
                           std::int64_t possible) {
  const auto most = options.replacement ? most_samples : possible;
  if (options.samples < 0 || options.samples > most) {
    fail("the sampler is to draw {} samples, and can draw from 1 to {}", options.samples, most);
  }
  return options.samples > 0 ? options.samples : std::min(samples, most);
}

/// The samples race with exponential times at their weights' rates (Efraimidis and Spirakis).
Order race(const Weights& weights, std::int64_t count, Random random) {
  std::vector<std::pair<double, std::int64_t>> times;
  for (std::int64_t i = 0; i < std::ssize(weights); ++i) {
    if (weights[i] > 0) times.emplace_back(-std::log1p(-random.uniform()) / weights[i], i);
  }
  std::ranges::nth_element(times, times.begin() + count);
  times.resize(count);
  std::ranges::sort(times);
  std::vector<std::int64_t> indices(count);
  std::ranges::copy(std::views::values(times), indices.begin());
  return listed_order(std::move(indices));
}

std::string describe(std::string_view kind, const DrawOptions& options) {
  return std::format("{}, {} samples {} replacement", kind,
                     options.samples > 0 ? std::to_string(options.samples) : "all",
                     options.replacement ? "with" : "without");
}

}  // namespace

std::shared_ptr<const SamplerRules> Sampler::own(Function function) {
  const auto order = [call = std::move(function)](const OrderRequest& request) {
    Random random = draws_of(request);
    auto indices = call(request.epoch, random).values;

    for (const auto index : indices) {
      if (index < 0 || index >= request.samples) {
        fail("the sampler gave the index {}, and there are {} samples", index, request.samples);
      }
    }
    const auto hash = hash_for_state(indices);
    Order listing = listed_order(std::move(indices));
    listing.hash = hash;
    return listing;
  };
  return std::make_shared<const SamplerRules>(SamplerRules{"your own sampler", order, true});
}

Sampler weighted_sampler(ListOf<double> list, const DrawOptions& options) {
  Weights& weights = list.values;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (!(weights[i] >= 0) || std::isinf(weights[i])) {
      fail("the weight of sample {} is {}, and must be finite and not negative", i, weights[i]);
    }
  }
  const auto possible = std::ssize(weights) - std::ranges::count(weights, 0.0);
  if (possible == 0) fail("the sampler has no weight above 0");
  const auto count = count_to_draw(options, std::ssize(weights), possible);
  const std::string hash = Digest().add_bytes(std::as_bytes(std::span(weights))).text();
  const double largest = std::ranges::max(weights);  // So that no sum overflows.
  for (auto& weight : weights) weight = weight > 0 ? std::max(weight / largest, 1e-300) : 0;
  if (options.replacement) std::partial_sum(weights.begin(), weights.end(), weights.begin());

  const auto order = [=, table = std::make_shared<const Weights>(std::move(weights))](
                         const OrderRequest& request) {
    if (std::ssize(*table) != request.samples) {
      fail("the sampler was made for {} samples, and the dataset has {}", table->size(),
           request.samples);
    }
    if (!options.replacement) return race(*table, count, draws_of(request));
    return independent_draws(count, draws_of(request), [table](Random random) {
      return std::ranges::lower_bound(*table, (1 - random.uniform()) * table->back()) -
             table->begin();
    });
  };
  return Sampler(SamplerRules{describe("weights " + hash, options), order});
}

Sampler balanced_sampler(const ListOf<std::int64_t>& labels, const DrawOptions& options) {
  std::unordered_map<std::int64_t, double> counts;
  for (const auto label : labels.values) ++counts[label];
  Weights weights(labels.values.size());
  std::ranges::transform(labels.values, weights.begin(),
                         [&](auto label) { return 1 / counts[label]; });
  return weighted_sampler(std::move(weights), options);
}

Sampler balanced_sampler(const Dataset& dataset, const DrawOptions& options) {
  return balanced_sampler(read_labels(dataset), options);
}

Sampler random_sampler(const DrawOptions& options) {
  const auto order = [options](const OrderRequest& request) -> Order {
    const auto samples = request.samples;
    const auto count = count_to_draw(options, samples, samples);
    if (!options.replacement) {
      return {count, std::bind_front(&Permutation::fill, Permutation(samples, draws_of(request)))};
    }
    return independent_draws(count, draws_of(request),
                             [samples](Random random) { return random.below(samples); });
  };
  return Sampler(SamplerRules{describe("random", options), order});
}

}  // namespace stoker
