#include <stoker/tensor/fusion/rewriter.h>

#include <algorithm>

namespace stoker::detail {
namespace {

bool none_between(const std::vector<std::vector<int>>& users, std::span<const Operand> operands,
                  int from, int to) {
  return std::ranges::all_of(operands, [&](const Operand& operand) {
    const auto next = std::ranges::upper_bound(users[operand.buffer], from);
    return next == users[operand.buffer].end() || *next >= to;
  });
}

}  // namespace

Rewriter::Rewriter(Program& program)
    : program_(program), readers_(program.buffers.size()), writers_(program.buffers.size()) {
  for (int i = 0; i < size(); ++i) index(i, true);
}

void Rewriter::index(int i, bool present) {
  const auto update = [&](std::vector<int>& users) {
    const auto place = std::ranges::lower_bound(users, i);
    const bool listed = place != users.end() && *place == i;
    if (present && !listed) users.insert(place, i);
    if (!present && listed) users.erase(place);
  };
  for (const auto& input : (*this)[i].inputs) update(readers_[input.buffer]);
  for (const auto& output : (*this)[i].outputs) update(writers_[output.buffer]);
}

bool Rewriter::is_whole(const Operand& operand) const {
  return operand.layout.is_contiguous() &&
         operand.layout.span_bytes() == buffer(operand.buffer).bytes;
}

std::optional<int> Rewriter::producer(const Operand& operand) const {
  const auto& writing = writers(operand.buffer);
  if (buffer(operand.buffer).role != BufferRole::Temporary || writing.size() != 1 ||
      !is_whole(operand) ||
      (!readers(operand.buffer).empty() && readers(operand.buffer).front() <= writing.front())) {
    return std::nullopt;
  }
  const auto& outputs = (*this)[writing.front()].outputs;
  if (!is_whole(*std::ranges::find(outputs, operand.buffer, &Operand::buffer))) return std::nullopt;
  return writing.front();
}

std::optional<int> Rewriter::producer_only_for(const Operand& operand, int reader) const {
  return readers(operand.buffer) == std::vector{reader} ? producer(operand) : std::nullopt;
}

bool Rewriter::unchanged_between(std::span<const Operand> operands, int from, int to) const {
  return none_between(writers_, operands, from, to);
}

bool Rewriter::untouched_between(std::span<const Operand> operands, int from, int to) const {
  return none_between(writers_, operands, from, to) && none_between(readers_, operands, from, to);
}

Operand Rewriter::add_temporary(DType dtype, const Shape& shape) {
  const Layout layout = Layout::contiguous(dtype, shape);
  program_.buffers.push_back({BufferRole::Temporary, layout.span_bytes()});
  readers_.emplace_back();
  writers_.emplace_back();
  return {static_cast<int>(program_.buffers.size()) - 1, layout};
}

void Rewriter::replace(int i, Instruction instruction) {
  index(i, false);
  program_.instructions[i] = std::move(instruction);
  index(i, true);
}

void Rewriter::finish() {
  std::erase_if(program_.instructions, [](const Instruction& i) { return i.outputs.empty(); });
}

Operand reshaped(const Operand& operand, const Shape& shape) {
  Operand result{operand.buffer, Layout::contiguous(operand.layout.dtype, shape)};
  result.layout.offset = operand.layout.offset;
  return result;
}

bool is_single_step(const Instruction& instruction, primitive::MapOp op) {
  const auto* map = std::get_if<primitive::Map>(&instruction.primitive);
  const auto arity = static_cast<std::uint8_t>(primitive::arity(op));
  return map != nullptr && instruction.inputs.size() == arity &&
         map->results == std::vector{arity} && map->steps.size() == 1 && map->steps[0].op == op &&
         map->steps[0].a == 0 && (arity < 2 || map->steps[0].b == 1);
}

}  // namespace stoker::detail
