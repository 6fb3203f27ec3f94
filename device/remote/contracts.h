#pragma once

#include <stoker/device/backend.h>

/// Kernels trust their instructions. One that passes both of these checks stays within its buffers.
namespace stoker::remote {

/// Throws unless the operands are what `primitives.h` asks for, each with at most `most_elements`.
void check_contract(const Instruction& instruction, std::int64_t most_elements);

/// Throws unless each operand is aligned and within its buffer, and no output lies over another
/// operand where that could change an index after the kernel has checked it.
void check_places(const Instruction& instruction, std::span<const Binding> bindings);

}  // namespace stoker::remote
