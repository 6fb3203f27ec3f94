#include <stoker/tensor/internal/program.h>

#include <algorithm>
#include <climits>

namespace stoker::detail {
namespace {

constexpr std::int64_t alignment = 256;

struct Life {
  int buffer = 0;
  std::int64_t bytes = 0;
  int first = INT_MAX;
  int last = -1;
  std::int64_t offset = 0;
};

std::vector<Life> lives_of_temporaries(const Program& program) {
  std::vector<Life> lives(program.buffers.size());
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    const auto& instruction = program.instructions[i];
    for (const auto* operands : {&instruction.inputs, &instruction.outputs}) {
      for (const auto& operand : *operands) {
        const auto& [role, bytes] = program.buffers[operand.buffer];
        auto& life = lives[operand.buffer];
        if (role != BufferRole::Temporary) continue;
        life = {operand.buffer, round_up(bytes, alignment), std::min(life.first, i), i};
      }
    }
  }
  std::erase_if(lives, [](const Life& life) { return life.last < 0; });
  return lives;
}

}  // namespace

/// The largest go first, each to the lowest place that is free for its whole life.
MemoryPlan plan_memory(const Program& program, std::int64_t smallest_shared) {
  auto lives = lives_of_temporaries(program);
  std::ranges::stable_sort(lives, std::greater{}, &Life::bytes);
  MemoryPlan plan{.offsets = std::vector<std::int64_t>(program.buffers.size())};
  std::vector<Life> placed;  // By offset.
  for (auto life : lives) {
    for (const auto& other : placed) {
      const bool apart = life.last < other.first || other.last < life.first;
      if (apart && life.bytes >= smallest_shared) continue;
      if (life.offset + life.bytes <= other.offset) break;
      life.offset = std::max(life.offset, other.offset + other.bytes);
    }
    placed.insert(std::ranges::upper_bound(placed, life.offset, {}, &Life::offset), life);
    plan.offsets[life.buffer] = life.offset;
    plan.arena_bytes = std::max(plan.arena_bytes, life.offset + life.bytes);
    plan.temporary_bytes += life.bytes;
  }
  return plan;
}

}  // namespace stoker::detail
