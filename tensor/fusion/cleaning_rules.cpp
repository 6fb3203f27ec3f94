#include <stoker/tensor/fusion/rules.h>

#include <algorithm>

namespace stoker::detail {

bool drop_unused(Rewriter& program, int i) {
  const bool unused = std::ranges::all_of(program[i].outputs, [&](const Operand& output) {
    return program.buffer(output.buffer).role == BufferRole::Temporary &&
           program.readers(output.buffer).empty();
  });
  if (unused) program.remove(i);
  return unused;
}

bool forward_copy(Rewriter& program, int i) {
  const auto* map = program.as<primitive::Map>(i);
  if (map == nullptr || !map->steps.empty() || program[i].outputs.size() != 1) return false;
  const Operand source = program[i].inputs[0];
  const Operand target = program[i].outputs[0];
  const auto maker = program.producer(source);
  const auto role = program.buffer(target.buffer).role;
  if (!maker || source.layout.dtype != target.layout.dtype || !program.is_whole(target) ||
      role == BufferRole::Captured || program.writers(target.buffer).size() != 1) {
    return false;
  }
  program.remove(i);
  auto users = program.readers(source.buffer);
  users.push_back(*maker);
  for (const int user : users) {
    Instruction renamed = program[user];
    for (auto* operands : {&renamed.inputs, &renamed.outputs}) {
      for (auto& operand : *operands) {
        if (operand.buffer == source.buffer) operand.buffer = target.buffer;
      }
    }
    program.replace(user, std::move(renamed));
  }
  return true;
}

}  // namespace stoker::detail
