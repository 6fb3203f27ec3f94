#include <stoker/device/internal/call.h>
#include <stoker/device/internal/hazards.h>

#include <algorithm>

namespace stoker {
namespace {

struct Access {
  std::uintptr_t begin;
  std::uintptr_t end;
  bool writes;
};

std::vector<Access> accesses_of(const Call& call) {
  std::vector<Access> accesses;
  const auto add = [&](const void* first, const Layout& layout, bool writes) {
    const auto begin = reinterpret_cast<std::uintptr_t>(first);
    accesses.push_back({begin, begin + layout.span_bytes(), writes});
  };
  for (int i = 0; i < call.input_count(); ++i) {
    add(call.input<void>(i), call.input_layout(i), false);
  }
  for (int i = 0; i < call.output_count(); ++i) {
    add(call.output<void>(i), call.output_layout(i), true);
  }
  return accesses;
}

bool conflict(const std::vector<Access>& first, const std::vector<Access>& second) {
  return std::ranges::any_of(first, [&](const Access& a) {
    return std::ranges::any_of(second, [&](const Access& b) {
      return (a.writes || b.writes) && a.begin < b.end && b.begin < a.end;
    });
  });
}

}  // namespace

std::vector<std::vector<int>> find_dependencies(std::span<const Instruction> instructions,
                                                std::span<const Binding> bindings) {
  std::vector<std::vector<Access>> accesses;
  std::vector<std::vector<int>> dependencies(instructions.size());
  for (int i = 0; i < std::ssize(instructions); ++i) {
    accesses.push_back(accesses_of({instructions[i], bindings}));
    std::vector<bool> follows(i);
    for (int earlier = i - 1; earlier >= 0; --earlier) {
      if (!follows[earlier]) {
        if (!conflict(accesses[earlier], accesses[i])) continue;
        dependencies[i].push_back(earlier);
      }
      for (const int ancestor : dependencies[earlier]) follows[ancestor] = true;
    }
  }
  return dependencies;
}

}  // namespace stoker
