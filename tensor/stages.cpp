#include <stoker/tensor/internal/program.h>

#include <algorithm>

namespace stoker::detail {
namespace {

bool overlap(std::span<const Operand> some, std::span<const Operand> others) {
  const auto end_of = [](const Operand& o) {
    return o.layout.offset_bytes() + o.layout.span_bytes();
  };
  return std::ranges::any_of(some, [&](const Operand& a) {
    return std::ranges::any_of(others, [&](const Operand& b) {
      return a.buffer == b.buffer && a.layout.offset_bytes() < end_of(b) &&
             b.layout.offset_bytes() < end_of(a);
    });
  });
}

bool must_follow(const Instruction& later, const Instruction& earlier) {
  return overlap(later.inputs, earlier.outputs) || overlap(later.outputs, earlier.inputs) ||
         overlap(later.outputs, earlier.outputs);
}

}  // namespace

std::vector<std::size_t> hasten_writes(Program& program, std::span<const int> buffers) {
  auto& list = program.instructions;
  const auto writes = [](const Instruction& instruction, int buffer) {
    return std::ranges::contains(instruction.outputs, buffer, &Operand::buffer);
  };
  for (auto at = list.begin(); at != list.end(); ++at) {
    if (std::ranges::none_of(buffers, [&](int buffer) { return writes(*at, buffer); })) continue;
    auto place = at;
    while (place != list.begin() && !must_follow(*at, place[-1])) --place;
    std::rotate(place, at, at + 1);
  }
  std::vector<std::size_t> ends;
  for (std::size_t end = 0; const int buffer : buffers) {
    for (auto i = end; i < list.size(); ++i) end = writes(list[i], buffer) ? i + 1 : end;
    ends.push_back(end);
  }
  return ends;
}

}  // namespace stoker::detail
