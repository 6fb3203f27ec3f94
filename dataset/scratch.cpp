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

thread_local Stack own_stack;

}  // namespace

Scratch::Scratch() : first_block_(own_stack.taken) {}

Scratch::~Scratch() {
  own_stack.taken = first_block_;
  for (; own_stack.bytes > most_kept && own_stack.blocks.size() > first_block_;
       own_stack.blocks.pop_back()) {
    own_stack.bytes -= own_stack.blocks.back().bytes;
  }
}

void* Scratch::take_bytes(std::int64_t bytes) {
  if (own_stack.taken == own_stack.blocks.size()) own_stack.blocks.emplace_back();
  Block& block = own_stack.blocks[own_stack.taken++];
  if (block.bytes < bytes || !block.memory) {
    block.memory.reset(::operator new(bytes, block_alignment));
    own_stack.bytes += bytes - block.bytes;
    block.bytes = bytes;
  }
  return block.memory.get();
}

}  // namespace stoker
