#include <stoker/dataset/internal/scratch.h>

#include <memory>
#include <new>
#include <vector>

namespace stoker {
namespace {

constexpr std::align_val_t block_alignment{64};
#ifdef __SANITIZE_ADDRESS__
constexpr std::int64_t most_kept = -1;  // Reuse would hide overruns from the sanitizer.
#else
constexpr std::int64_t most_kept = 128 << 20;
#endif

struct Release {
  void operator()(void* memory) const { ::operator delete(memory, block_alignment); }
};

struct Block {
  std::unique_ptr<void, Release> memory;
  std::int64_t bytes = 0;
};

/// Samples ask for like sizes in a like order, so the n-th request always gets the n-th block.
struct Stack {
  std::vector<Block> blocks;
  std::size_t taken = 0;
  std::int64_t bytes = 0;
};

thread_local Stack stack;

}  // namespace

Scratch::Scratch() : first_block_(stack.taken) {}

Scratch::~Scratch() {
  stack.taken = first_block_;
  for (; stack.bytes > most_kept && stack.blocks.size() > first_block_; stack.blocks.pop_back()) {
    stack.bytes -= stack.blocks.back().bytes;
  }
}

void* Scratch::take_bytes(std::int64_t bytes) {
  if (stack.taken == stack.blocks.size()) stack.blocks.emplace_back();
  Block& block = stack.blocks[stack.taken++];
  if (block.bytes < bytes || !block.memory) {
    block.memory.reset(::operator new(bytes, block_alignment));
    stack.bytes += bytes - block.bytes;
    block.bytes = bytes;
  }
  return block.memory.get();
}

}  // namespace stoker
