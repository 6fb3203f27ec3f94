#include <stoker/dataset/permutation.h>
#include <stoker/dataset/split.h>
#include <stoker/dataset/tables/meaning.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

#include <cmath>
#include <cstring>
#include <format>
#include <map>
#include <numeric>

namespace stoker {
namespace {

void check_shares(const std::vector<double>& shares) {
  if (!(std::abs(std::reduce(shares.begin(), shares.end()) - 1) < 1e-6) ||
      std::ranges::min(shares) < 0) {
    fail("the shares of a split are [{}]; they must add up to 1, and none can be negative",
         listed(shares, [](double share) { return std::format("{}", share); }));
  }
}

/// Divides one lot after another among the parts. What rounding gives a part too much or too little
/// of one is made up for in the next.
class Divider {
 public:
  explicit Divider(const std::vector<double>& shares) : shares_(shares), owed_(shares.size()) {}

  /// The sizes add up to `count`, and the first is at least `least_first`.
  std::vector<std::int64_t> divide(std::int64_t count, std::int64_t least_first) {
    std::vector<std::int64_t> sizes(shares_.size());
    sizes[0] = count;
    for (auto part = shares_.size() - 1; part > 0; --part) {
      const double exact = shares_[part] * static_cast<double>(count);
      owed_[part] += exact;
      const double size = std::clamp(std::round(owed_[part]), std::floor(exact), std::ceil(exact));
      sizes[part] = std::min(std::lround(size), sizes[0] - least_first);
      sizes[0] -= sizes[part];
      owed_[part] -= static_cast<double>(sizes[part]);
    }
    return sizes;
  }

 private:
  const std::vector<double>& shares_;
  std::vector<double> owed_;
};

}  // namespace

std::vector<std::int64_t> read_labels(const Dataset& dataset) {
  const Field& field = dataset.field("label");
  if (field.shape.count() != 1 || is_ragged(field.content) || is_floating(field.dtype)) {
    fail("the data has {}, and a label must be one integer", field);
  }
  struct Labels final : RowSink {
    bool wants(std::size_t field) const override { return field == wanted; }
    void put(std::size_t field, std::size_t row, const std::byte* value) override {
      if (field == wanted) std::memcpy(data + row * size, value, size);
    }
    std::size_t wanted = 0;
    std::size_t size = 0;
    std::byte* data = nullptr;
  };
  const Tensor labels = empty({dataset.size()}, field.dtype);
  Labels sink;
  sink.wanted = dataset.field_number("label");
  sink.size = field.bytes();
  sink.data = labels.bytes().data();
  dataset.source().read(arange(dataset.size()).data<std::int64_t>(), sink, {});
  return labels.to_vector<std::int64_t>();
}

std::vector<detail::IndexMap> detail::random_parts(std::int64_t samples,
                                                   const std::vector<double>& shares,
                                                   std::uint64_t seed) {
  check_shares(shares);
  // Forked, or the parts would follow the order of a loader with the same seed.
  const Permutation order(samples, Random(seed).fork(UINT64_MAX));
  std::vector<IndexMap> parts;
  std::int64_t first = 0;
  for (const auto size : Divider(shares).divide(samples, 0)) {
    parts.push_back({size, [=](std::int64_t i) { return order.at(first + i); }});
    first += size;
  }
  return parts;
}

std::vector<std::vector<std::int64_t>> stratified_indices(const ListOf<std::int64_t>& list,
                                                          const std::vector<double>& shares,
                                                          std::uint64_t seed) {
  check_shares(shares);
  const auto& labels = list.values;
  struct Quota {
    std::int64_t left = 0;
    std::vector<std::int64_t> wanted;  // By each part.
  };
  std::map<std::int64_t, Quota> quotas;
  for (const auto label : labels) ++quotas[label].left;
  Divider divider(shares);
  for (auto& [label, quota] : quotas) quota.wanted = divider.divide(quota.left, 1);
  std::vector<std::vector<std::int64_t>> parts(shares.size());
  Random random(seed);
  for (std::int64_t i = 0; i < std::ssize(labels); ++i) {
    auto& [left, wanted] = quotas[labels[i]];
    auto part = parts.size() - 1;
    for (auto draw = random.below(left--); draw >= wanted[part];) draw -= wanted[part--];
    --wanted[part];
    parts[part].push_back(i);
  }
  return parts;
}

std::vector<std::vector<std::int64_t>> grouped_indices(const Dataset& dataset,
                                                       const std::string& field,
                                                       const std::vector<double>& shares,
                                                       std::uint64_t seed) {
  check_shares(shares);
  const ColumnMeaning meaning(dataset, field);
  std::unordered_map<std::string, std::size_t> numbers;
  std::vector<std::vector<std::int64_t>> groups;
  scan_cells(dataset, {meaning.number()}, [&](auto, std::int64_t row, const CellValue& value) {
    const auto [place, is_new] = numbers.emplace(meaning.category(value), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(row);
  });
  if (groups.size() < shares.size())
    fail("'{}' has {} values, too few for {} parts", field, groups.size(), shares.size());
  std::vector<std::vector<std::int64_t>> parts(shares.size());
  const Permutation order(std::ssize(groups), Random(seed));
  const auto filled = [&](const auto& part) {
    return static_cast<double>(part.size()) / shares[&part - parts.data()];
  };
  for (std::int64_t i = 0; i < std::ssize(groups); ++i) {
    std::ranges::copy(groups[order.at(i)],
                      std::back_inserter(*std::ranges::min_element(parts, {}, filled)));
  }
  for (auto& part : parts) std::ranges::sort(part);
  return parts;
}

std::vector<Dataset> stratified_split(const Dataset& dataset, const std::vector<double>& shares,
                                      std::uint64_t seed) {
  std::vector<Dataset> parts;
  for (auto& indices : stratified_indices(read_labels(dataset), shares, seed)) {
    parts.push_back(select(dataset, std::move(indices)));
  }
  return parts;
}

}  // namespace stoker
