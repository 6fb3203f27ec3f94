#pragma once

#include <stoker/device/layout.h>
#include <stoker/device/primitives.h>

#include <vector>

namespace stoker {

/// A tensor as plain data: `buffer` numbers one of the bindings that the instruction runs with.
struct Operand {
  int buffer = 0;
  Layout layout;

  bool operator==(const Operand&) const = default;
};

struct Instruction {
  Primitive primitive;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
};

}  // namespace stoker
