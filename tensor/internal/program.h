#pragma once

#include <stoker/device/instruction.h>

#include <cstdint>
#include <span>
#include <vector>

namespace stoker::detail {

enum class BufferRole : std::uint8_t {
  Input,      // Bound anew for each replay, and never written.
  Captured,   // A tensor from outside the step, such as a weight.
  Temporary,  // Seen by the step alone.
  Result,     // Allocated for each replay and handed out.
};

struct BufferInfo {
  BufferRole role;
  std::int64_t bytes;
};

struct Program {
  std::vector<Instruction> instructions;
  std::vector<BufferInfo> buffers;
};

/// Rewrites the instructions into fewer and cheaper ones that compute the same.
void fuse(Program& program);

/// Moves each write to one of `buffers` as early as it can go. Gives, for each in turn, how many
/// instructions come before it and those before it are complete.
std::vector<std::size_t> hasten_writes(Program& program, std::span<const int> buffers);

/// Where each temporary lies in one arena.
struct MemoryPlan {
  std::vector<std::int64_t> offsets;  // By buffer number.
  std::int64_t arena_bytes = 0;
  std::int64_t temporary_bytes = 0;  // What they would take side by side.
};

/// Temporaries of at least `smallest_shared` bytes share memory if their lives do not overlap.
MemoryPlan plan_memory(const Program& program, std::int64_t smallest_shared);

}  // namespace stoker::detail
