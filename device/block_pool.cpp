#include <stoker/device/error.h>
#include <stoker/device/internal/block_pool.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace stoker {
namespace {

constexpr std::int64_t smallest_block = 256;
constexpr std::ptrdiff_t most_searched = 256;
constexpr std::int64_t always_kept_bytes = 64 << 20;

}  // namespace

std::int64_t size_class(std::int64_t bytes) {
  const auto eighth = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(bytes) / 8);
  return round_up(std::max<std::int64_t>(bytes, 1), std::max(eighth, smallest_block));
}

class BlockPool::Lease : public Buffer {
 public:
  Lease(BlockPool& pool, std::int64_t wanted)
      : Buffer{pool.take(pool.block_size(wanted)), wanted}, pool_(pool) {
    if (address == nullptr) pool.refuse(wanted);
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { pool_.give_back({address, taker_}, pool_.block_size(bytes)); }

 private:
  BlockPool& pool_;
  std::thread::id taker_ = std::this_thread::get_id();
};

std::shared_ptr<Buffer> BlockPool::allocate(std::int64_t bytes) {
  return std::make_shared<Lease>(*this, bytes);
}

std::int64_t BlockPool::block_size(std::int64_t bytes) const {
  return bytes < largest_kept_ ? size_class(bytes) : std::max<std::int64_t>(bytes, 1);
}

std::byte* BlockPool::take(std::int64_t size) {
  const std::scoped_lock lock(mutex_);
  std::byte* block = nullptr;
  if (const auto found = kept_.find(size); found != kept_.end() && !found->second.empty()) {
    auto& blocks = found->second;
    const auto recent = blocks.rbegin() + std::min(std::ssize(blocks), most_searched);
    const auto own =
        std::ranges::find(blocks.rbegin(), recent, std::this_thread::get_id(), &Kept::taker);
    const auto chosen = own != recent ? own.base() - 1 : blocks.end() - 1;
    block = chosen->block;
    blocks.erase(chosen);
    kept_bytes_ -= size;
  } else {
    if (kept_bytes_ > std::max(peak_bytes_, always_kept_bytes)) release_kept();
    block = acquire(size);
    if (block == nullptr) {
      release_kept();
      block = acquire(size);
    }
  }
  if (block != nullptr && size <= largest_kept_) {
    used_bytes_ += size;
    peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  }
  return block;
}

void BlockPool::give_back(Kept block, std::int64_t size) {
  if (size > largest_kept_) {
    release(block.block);
    return;
  }
  const std::scoped_lock lock(mutex_);
  kept_[size].push_back(block);
  kept_bytes_ += size;
  used_bytes_ -= size;
}

void BlockPool::drain() noexcept {
  try {
    release_kept();
  } catch (const Error&) {
    return;  // A device that has failed has no memory to give back.
  }
}

void BlockPool::release_kept() {
  kept_bytes_ = 0;
  for (const auto& [size, blocks] : std::exchange(kept_, {})) {
    for (const auto& kept : blocks) release(kept.block);
  }
}

}  // namespace stoker
