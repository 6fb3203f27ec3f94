#include <stoker/dataloader/internal/block_order.h>
#include <stoker/dataset/permutation.h>

#include <doctest/doctest.h>

#include <numeric>
#include <set>

using namespace stoker;

TEST_CASE("a shuffle in blocks has each sample once, and few blocks in use at a time") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    Blocks stored{std::vector<std::int64_t>(1 + random.below(40)), 1 + random.below(8)};
    for (auto& size : stored.sizes) size = 1 + random.below(30);
    const detail::Chain places(stored.sizes);
    // A random part of the data, in a random order.
    const Permutation renumbering(places.size(), random.fork(1));
    const detail::IndexMap map{1 + random.below(places.size()), [&](std::int64_t i) {
                                 return seed % 2 == 0 ? i : renumbering.at(i);
                               }};
    const auto blocks =
        std::make_shared<const Blocks>(detail::renumbered([&] { return stored; }, map)());
    const detail::Order order = detail::block_order(blocks, random.fork(2));

    std::vector<std::int64_t> indices(order.size);
    order.fill(0, indices);
    std::vector<std::int64_t> tail(random.below(order.size));
    order.fill(order.size - std::ssize(tail), tail);
    CHECK(std::ranges::equal(tail, std::span(indices).last(tail.size())));

    const auto block_at = [&](std::size_t at) {
      return places.find(map.old_index(indices[at])).part;
    };
    std::vector<std::size_t> last_use(places.parts());
    for (std::size_t at = 0; at < indices.size(); ++at) last_use[block_at(at)] = at;
    std::set<std::size_t> in_use;
    std::int64_t most_in_use = 0;
    for (std::size_t at = 0; at < indices.size(); ++at) {
      in_use.insert(block_at(at));
      most_in_use = std::max(most_in_use, std::ssize(in_use));
      if (last_use[block_at(at)] == at) in_use.erase(block_at(at));
    }
    CHECK(most_in_use <= stored.window);

    std::vector<std::int64_t> each_once(map.size);
    std::iota(each_once.begin(), each_once.end(), 0);
    std::ranges::sort(indices);
    CHECK(indices == each_once);
  }
}
