#include <stoker/tensor/fusion/rules.h>

#include <algorithm>

namespace stoker::detail {
namespace {

using primitive::MapOp;

/// Puts `extended`, a new form of instruction `from`, in place of the one-output map `to`.
bool replace_both(Rewriter& program, int from, int to, Instruction extended) {
  const Operand output = program[to].outputs[0];
  if (!output.layout.is_contiguous() || !program.unchanged_between(extended.inputs, from, to) ||
      std::ranges::count(extended.inputs, output.buffer, &Operand::buffer) > 0) {
    return false;
  }
  extended.outputs[0] = reshaped(output, extended.outputs[0].layout.shape);
  program.remove(from);
  program.replace(to, std::move(extended));
  return true;
}

}  // namespace

bool absorb_bias(Rewriter& program, int i) {
  if (!is_single_step(program[i], MapOp::Add)) return false;
  const auto maker = program.producer_only_for(program[i].inputs[0], i);
  const auto* product = program.as<primitive::MatMul>(maker);
  if (!maker || product == nullptr || product->relu || program[*maker].inputs.size() > 2) {
    return false;
  }
  const Operand added = program[i].inputs[1];
  const Shape shape = program[*maker].outputs[0].layout.shape;
  const Layout row{DType::Float32, shape, {0, 0, 1}, added.layout.offset};
  if (added.layout != row.coalesced() || added.buffer == program[i].inputs[0].buffer) return false;
  Instruction extended = program[*maker];
  extended.inputs.push_back(reshaped(added, {shape[2]}));
  return replace_both(program, *maker, i, std::move(extended));
}

bool absorb_relu(Rewriter& program, int i) {
  if (!is_single_step(program[i], MapOp::Relu)) return false;
  const auto maker = program.producer_only_for(program[i].inputs[0], i);
  if (!maker) return false;
  Instruction extended = program[*maker];
  const auto add_relu = [](auto& op) {
    if constexpr (requires { op.relu; }) op.relu = true;
    return requires { op.relu; };
  };
  return std::visit(add_relu, extended.primitive) &&
         replace_both(program, *maker, i, std::move(extended));
}

}  // namespace stoker::detail
