#pragma once

#include <stoker/device/backend.h>

#include <span>
#include <vector>

namespace stoker {

/// For each instruction, the earlier ones that it must follow because one of the two writes memory
/// that the other touches. Those that it follows through others anyway are left out.
std::vector<std::vector<int>> find_dependencies(std::span<const Instruction> instructions,
                                                std::span<const Binding> bindings);

}  // namespace stoker
