#include <stoker/dataset/blocks.h>
#include <stoker/device/shape.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace stoker::detail {
namespace {

/// Beyond this, as after a long `repeat`, a list of members would take too long to make.
constexpr std::int64_t most_members = std::int64_t{1} << 32;

Blocks follow_map(const Blocks& old, const IndexMap& map) {
  const Chain places(old.sizes);
  std::vector<std::int64_t> positions(old.members.size());
  for (std::int64_t i = 0; i < std::ssize(old.members); ++i) positions[old.members[i]] = i;
  const auto block_of = [&](std::int64_t index) {
    const auto sample = map.old_index(index);
    return places.find(positions.empty() ? sample : positions[sample]).part;
  };
  Blocks blocks{std::vector<std::int64_t>(old.sizes.size()), old.window};
  bool is_in_order = true;
  for (std::int64_t i = 0, last = 0; i < map.size; ++i) {
    const auto block = static_cast<std::int64_t>(block_of(i));
    is_in_order &= block >= std::exchange(last, block);
    ++blocks.sizes[block];
  }
  if (!is_in_order) {
    std::vector<std::int64_t> next(blocks.sizes.size());
    std::exclusive_scan(blocks.sizes.begin(), blocks.sizes.end(), next.begin(), std::int64_t{0});
    blocks.members.resize(map.size);
    for (std::int64_t i = 0; i < map.size; ++i) blocks.members[next[block_of(i)]++] = i;
  }
  std::erase(blocks.sizes, 0);
  return blocks;
}

Blocks join(const std::vector<FindBlocks>& finders, const Chain& places) {
  std::vector<Blocks> parts(finders.size());
  Blocks all{.window = INT64_MAX};
  std::int64_t usual_size = 1;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!finders[i] || places.size(i) == 0) continue;
    parts[i] = finders[i]();
    all.window = std::min(all.window, parts[i].window);
    usual_size = std::max(usual_size, places.size(i) / std::ssize(parts[i].sizes));
  }
  const bool lists =
      std::ranges::any_of(parts, [](const Blocks& part) { return !part.members.empty(); });
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Blocks& part = parts[i];
    all.sizes.insert(all.sizes.end(), part.sizes.begin(), part.sizes.end());
    // A small dataset is cut up, so that it is spread over the epoch.
    const auto step = std::max(std::min(usual_size, places.size(i) / 1024), std::int64_t{1});
    for (auto left = part.sizes.empty() ? places.size(i) : 0; left > 0; left -= step)
      all.sizes.push_back(std::min(left, step));
    for (std::int64_t at = 0; lists && at < places.size(i); ++at) {
      all.members.push_back(places.start(i) + (part.members.empty() ? at : part.members[at]));
    }
  }
  return all;
}

}  // namespace

FindBlocks renumbered(FindBlocks blocks, const IndexMap& map) {
  if (!blocks || map.size > most_members) return {};
  return [old = std::move(blocks), map] { return follow_map(old(), map); };
}

FindBlocks joined(const std::vector<FindBlocks>& blocks, const Chain& places) {
  if (std::ranges::none_of(blocks, [](const auto& part) { return part != nullptr; })) return {};
  return [=] { return join(blocks, places); };
}

}  // namespace stoker::detail
