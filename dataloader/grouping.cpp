#include <stoker/dataloader/internal/grouping.h>

#include <map>
#include <numeric>

namespace stoker::detail {
namespace {

using Places = std::vector<std::int64_t>;

Places longest_first(std::span<const std::int64_t> lengths) {
  Places places(lengths.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, std::ranges::greater(), [&](auto i) { return lengths[i]; });
  return places;
}

/// std::shuffle would differ from one library to the next.
template <class T>
void shuffle(std::vector<T>& values, std::optional<Random>& random) {
  for (auto left = std::ssize(values); random && left > 1; --left) {
    std::swap(values[left - 1], values[random->below(left)]);
  }
}

std::vector<Group> batch_alike(std::span<const std::int64_t> lengths, const Sequences& settings,
                               std::int64_t batch_size) {
  const auto bucket_of = [&](std::int64_t i) {
    return std::ranges::lower_bound(settings.buckets, lengths[i]);
  };
  const auto has_room = [&](const Places& members, std::int64_t place) {
    const auto rows = std::ssize(members) + 1;
    const auto width = std::max<std::int64_t>(settings.padded(lengths[members[0]]), 1);
    return bucket_of(members[0]) == bucket_of(place) &&
           (settings.token_budget > 0 ? rows * width <= settings.token_budget : rows <= batch_size);
  };
  std::vector<Group> groups;
  for (const auto place : longest_first(lengths)) {
    if (groups.empty() || !has_room(groups.back().members, place)) groups.emplace_back();
    groups.back().members.push_back(place);
  }
  return groups;
}

/// Best fit decreasing: the longest sample left goes to the fullest row that takes it.
std::vector<Places> pack_rows(std::span<const std::int64_t> lengths, std::int64_t row_length) {
  std::vector<Places> rows;
  std::multimap<std::int64_t, std::size_t> by_room;
  for (const auto place : longest_first(lengths)) {
    auto best = by_room.lower_bound(lengths[place]);
    if (best == by_room.end()) {
      best = by_room.emplace(row_length, rows.size());
      rows.emplace_back();
    }
    auto row = by_room.extract(best);
    rows[row.mapped()].push_back(place);
    row.key() -= lengths[place];
    by_room.insert(std::move(row));
  }
  return rows;
}

}  // namespace

std::vector<Group> group_by_length(std::span<const std::int64_t> lengths, const Sequences& settings,
                                   std::int64_t batch_size, std::optional<Random> random) {
  if (settings.pack_length == 0) {
    auto groups = batch_alike(lengths, settings, batch_size);
    shuffle(groups, random);
    return groups;
  }
  auto rows = pack_rows(lengths, settings.pack_length);
  shuffle(rows, random);
  std::vector<Group> groups(ceil_div(std::ssize(rows), batch_size));
  for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
    auto& [members, packed_rows] = groups[row / batch_size];
    members.insert(members.end(), rows[row].begin(), rows[row].end());
    packed_rows.resize(members.size(), row % batch_size);
  }
  return groups;
}

void set_apart(std::vector<Group>& groups, std::int64_t place) {
  for (auto& [members, packed_rows] : groups) {
    const auto row = std::ranges::find(members, place) - members.begin();
    if (row == std::ssize(members) || members.size() == 1) continue;
    members.erase(members.begin() + row);
    if (!packed_rows.empty()) packed_rows.erase(packed_rows.begin() + row);
    groups.push_back({{place}, Places(packed_rows.empty() ? 0 : 1)});
    return;
  }
}

}  // namespace stoker::detail
