#include <stoker/dataloader/internal/block_order.h>
#include <stoker/dataset/permutation.h>

namespace stoker::detail {
namespace {

class BlockShuffle {
 public:
  BlockShuffle(std::shared_ptr<const Blocks> blocks, Random random)
      : blocks_(std::move(blocks)),
        random_(random.fork(1)),
        order_(order_of(random.fork(0))),
        stored_(blocks_->sizes),
        shuffled_(shuffled_sizes()),
        windows_(window_sizes()) {}

  std::int64_t size() const { return stored_.size(); }

  void fill(std::int64_t first, std::span<std::int64_t> indices) const {
    while (!indices.empty()) {
      const auto [window, within] = windows_.find(first);
      const auto part =
          indices.first(std::min(std::ssize(indices), windows_.size(window) - within));
      Permutation(windows_.size(window), random_.fork(window)).fill(within, part);
      for (auto& index : part) {
        const auto [place, offset] = shuffled_.find(windows_.start(window) + index);
        index = stored_.start(order_[place]) + offset;
        if (!blocks_->members.empty()) index = blocks_->members[index];
      }
      first += std::ssize(part);
      indices = indices.subspan(part.size());
    }
  }

 private:
  std::vector<std::int64_t> order_of(Random random) const {
    std::vector<std::int64_t> order(blocks_->sizes.size());
    Permutation(std::ssize(order), random).fill(0, order);
    return order;
  }

  std::vector<std::int64_t> shuffled_sizes() const {
    std::vector<std::int64_t> sizes = order_;
    for (auto& size : sizes) size = blocks_->sizes[size];
    return sizes;
  }

  /// All have about as many blocks, so that the last one mixes as well as the others.
  std::vector<std::int64_t> window_sizes() const {
    const auto blocks = std::ssize(order_);
    const auto windows = ceil_div(blocks, blocks_->window);
    std::vector<std::int64_t> sizes(windows);
    for (std::int64_t i = 0; i < blocks; ++i) sizes[i * windows / blocks] += shuffled_.size(i);
    return sizes;
  }

  std::shared_ptr<const Blocks> blocks_;
  Random random_;
  std::vector<std::int64_t> order_;
  Chain stored_;
  Chain shuffled_;
  Chain windows_;
};

}  // namespace

Order block_order(std::shared_ptr<const Blocks> blocks, Random random) {
  const auto shuffle = std::make_shared<const BlockShuffle>(std::move(blocks), random);
  return {shuffle->size(), std::bind_front(&BlockShuffle::fill, shuffle)};
}

}  // namespace stoker::detail
