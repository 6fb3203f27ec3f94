#include <stoker/dataloader/internal/draws.h>
#include <stoker/dataloader/mix.h>
#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/permutation.h>
#include <stoker/device/internal/fail.h>

#include <cmath>
#include <format>
#include <numeric>

namespace stoker::detail {
namespace {

__extension__ using Wide = unsigned __int128;

/// Deals an endless row of draws out to the datasets, with no state. The first half of them takes
/// a draw whenever its share of those so far passes a whole number, and the other half takes the
/// rest; then each half deals out its own in the same way.
class Dealer {
 public:
  explicit Dealer(const std::vector<double>& weights) : sums_{0} {
    const double total = std::reduce(weights.begin(), weights.end());
    for (const double weight : weights) {
      const auto units = static_cast<std::uint64_t>(std::ceil(weight / total * 0x1p48));
      sums_.push_back(sums_.back() + units);
    }
  }

  /// The dataset that gets this draw, and how many it got before.
  std::pair<std::size_t, Wide> deal(Wide draw) const {
    std::size_t low = 0;
    for (auto high = sums_.size() - 1; high - low > 1;) {
      const auto middle = (low + high) / 2;
      const auto share = sums_[middle] - sums_[low];
      const auto total = sums_[high] - sums_[low];
      const Wide progress = draw * share + total / 2;
      const Wide taken = progress / total;
      if (progress - taken * total + share >= total) {
        draw = taken;
        high = middle;
      } else {
        draw -= taken;
        low = middle;
      }
    }
    return {low, draw};
  }

 private:
  std::vector<std::uint64_t> sums_;
};

void check_weights(const Chain& parts, const std::vector<double>& weights) {
  if (weights.size() != parts.parts()) {
    fail("mix: there are {} datasets and {} weights", parts.parts(), weights.size());
  }
  const double total = std::reduce(weights.begin(), weights.end());
  if (!(total > 0) || std::isinf(total) || std::ranges::min(weights) < 0) {
    fail("mix: the weights must be finite and not negative, and one must be above 0");
  }
  for (std::size_t part = 0; part < weights.size(); ++part) {
    if (weights[part] > 0 && parts.size(part) == 0) fail("mix: dataset {} has no samples", part);
  }
}

/// A sample that cannot be read counts as empty.
std::vector<std::uint32_t> all_lengths(std::int64_t samples,
                                       const std::function<std::int64_t(std::int64_t)>& length) {
  std::vector<std::uint32_t> lengths(samples);
  for_each_in_parallel(samples, [&](std::int64_t index) {
    try {
      lengths[index] = std::clamp<std::int64_t>(length(index), 0, UINT32_MAX);
    } catch (const SampleError&) {
      lengths[index] = 0;
    }
  });
  return lengths;
}

/// From shares of tokens to shares of samples.
std::vector<double> over_mean_lengths(std::vector<double> weights, const Chain& parts,
                                      std::span<const std::uint32_t> lengths) {
  for (std::size_t part = 0; part < weights.size(); ++part) {
    if (weights[part] == 0) continue;
    const auto own = lengths.subspan(parts.start(part), parts.size(part));
    const auto tokens = std::accumulate(own.begin(), own.end(), std::uint64_t{0});
    if (tokens == 0) fail("mix: dataset {} has no tokens that can be read", part);
    weights[part] /= static_cast<double>(tokens) / static_cast<double>(own.size());
  }
  return weights;
}

}  // namespace

Sampler mixing_sampler(const Chain& parts, const std::vector<double>& weights,
                       const MixOptions& options,
                       const std::function<std::int64_t(std::int64_t)>& length) {
  check_weights(parts, weights);
  if (options.samples < 0 || options.samples > most_samples) {
    fail("mix: samples is {}, and must be from 0 to {}", options.samples, most_samples);
  }
  const auto count = options.samples > 0 ? options.samples : parts.size();
  const auto lengths = std::make_shared<const std::vector<std::uint32_t>>(
      all_lengths(options.by == MixBy::Tokens ? parts.size() : 0, length));
  const auto shares = lengths->empty() ? weights : over_mean_lengths(weights, parts, *lengths);

  SamplerRules rules{std::format("a mixture of {} samples, weights {}", count,
                                 Digest().add_bytes(std::as_bytes(std::span(shares))).text())};
  rules.order = [=, dealer = Dealer(shares)](const OrderRequest& request) -> Order {
    const Random random = draws_for(Purpose::Mixing, Random(request.seed));
    const Wide start = Wide(request.epoch) * count;
    return {count, [=](std::int64_t position, std::span<std::int64_t> indices) {
              for (auto& index : indices) {
                const auto [part, before] = dealer.deal(start + position++);
                const auto round = static_cast<std::uint64_t>(before / parts.size(part));
                const Permutation order(parts.size(part), random.fork(part).fork(round));
                index = parts.start(part) +
                        order.at(static_cast<std::int64_t>(before % parts.size(part)));
              }
            }};
  };
  rules.tally = [=](std::span<const std::int64_t> indices, std::vector<MixedCount>& counts) {
    counts.resize(parts.parts());
    for (const auto index : indices) {
      MixedCount& own = counts[parts.find(index).part];
      ++own.samples;
      own.tokens += lengths->empty() ? 0 : (*lengths)[index];
    }
  };
  return Sampler(std::move(rules));
}

}  // namespace stoker::detail
