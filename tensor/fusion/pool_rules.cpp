#include <stoker/tensor/fusion/rules.h>

#include <algorithm>

namespace stoker::detail {
namespace {

using namespace primitive;

/// A plain max pool, and the instruction that takes its gradient back, if there is one.
struct Pool {
  int forward;
  std::optional<int> backward;
};

/// Only a pool whose results are written nowhere else, and whose places serve one gradient at most.
std::optional<Pool> find_pool(const Rewriter& program, int i) {
  if (program.as<MaxPool>(i) == nullptr || program[i].inputs.size() != 1 ||
      program.writers(program[i].outputs[0].buffer).size() != 1) {
    return std::nullopt;
  }
  const auto& readers = program.readers(program[i].outputs[1].buffer);
  if (readers.empty()) return Pool{i, std::nullopt};
  if (readers.size() > 1 || program.as<MaxPoolGrad>(readers[0]) == nullptr) return std::nullopt;
  return Pool{i, readers[0]};
}

/// Moves the relu's mask from after the pool's gradient to before it. The gradient lands only
/// where the relu's result is the pooled one, so that can serve as the mask.
bool mask_before_pool_grad(Rewriter& program, const Pool& pool, int backward) {
  const Operand rectified = program[pool.forward].inputs[0];
  const auto& readers = program.readers(rectified.buffer);
  if (readers.size() != 2 || readers[0] != pool.forward) return false;
  const int mask_at = readers[1];
  Instruction mask = program[mask_at];
  Instruction spread = program[backward];
  if (!is_single_step(mask, MapOp::IfPositive) || mask.inputs[0] != flattened(rectified) ||
      program.producer_only_for(mask.inputs[1], mask_at) != backward ||
      !program.is_whole(mask.outputs[0])) {
    return false;
  }
  const Operand masked = program.add_temporary(DType::Float32, spread.inputs[0].layout.shape);
  mask.inputs = {flattened(program[pool.forward].outputs[0]), flattened(spread.inputs[0])};
  spread.inputs[0] = masked;
  spread.outputs[0] = reshaped(mask.outputs[0], rectified.layout.shape);
  mask.outputs[0] = flattened(masked);
  program.replace(backward, std::move(mask));
  program.replace(mask_at, std::move(spread));
  return true;
}

/// Makes the norm's two gradient instructions read the pooled gradient, and drops the pool's own.
void skip_pool_grad(Rewriter& program, int backward, const Instruction& norm,
                    const Operand& picked) {
  const Instruction spread = program[backward];
  const Operand& dy = spread.outputs[0];
  const auto readers = program.readers(dy.buffer);
  const auto belongs_to_norm = [&](int reader) {
    const auto* grad = program.as<BatchNormGrad>(reader);
    const auto& inputs = program[reader].inputs;
    return (program.as<BatchNormSums>(reader) != nullptr || (grad != nullptr && !grad->pool)) &&
           inputs[0] == dy && inputs[1] == norm.inputs[0] && inputs[2] == norm.inputs[1] &&
           program.unchanged_between(spread.inputs, backward, reader);
  };
  if (!program.producer(dy) || !std::ranges::all_of(readers, belongs_to_norm)) return;
  for (const int reader : readers) {
    Instruction changed = program[reader];
    changed.inputs[0] = spread.inputs[0];
    if (auto* grad = std::get_if<BatchNormGrad>(&changed.primitive)) {
      grad->pool = std::get<MaxPoolGrad>(spread.primitive).window;
      changed.inputs.push_back(spread.inputs[1]);
    } else {
      changed.inputs[1] = picked;
    }
    program.replace(reader, std::move(changed));
  }
  program.remove(backward);
}

}  // namespace

bool pool_before_relu(Rewriter& program, int i) {
  const auto pool = find_pool(program, i);
  if (!pool) return false;
  Instruction pooling = program[i];
  const auto relu_at = program.producer(pooling.inputs[0]);
  if (!relu_at || !is_single_step(program[*relu_at], MapOp::Relu)) return false;
  Instruction relu = program[*relu_at];
  if (!relu.inputs[0].layout.is_contiguous()) return false;
  if (pool->backward ? !mask_before_pool_grad(program, *pool, *pool->backward)
                     : !program.producer_only_for(pooling.inputs[0], i)) {
    return false;
  }
  const Operand picked = program.add_temporary(DType::Float32, pooling.outputs[0].layout.shape);
  pooling.inputs[0] = reshaped(relu.inputs[0], pooling.inputs[0].layout.shape);
  relu.inputs[0] = flattened(picked);
  relu.outputs[0] = flattened(pooling.outputs[0]);
  pooling.outputs[0] = picked;
  program.replace(*relu_at, std::move(pooling));
  program.replace(i, std::move(relu));
  return true;
}

bool pool_before_norm(Rewriter& program, int i) {
  const auto pool = find_pool(program, i);
  if (!pool) return false;
  Instruction pooling = program[i];
  const auto norm_at = program.producer_only_for(pooling.inputs[0], i);
  if (!norm_at || program.as<BatchNorm>(norm_at) == nullptr) return false;
  Instruction norm = program[*norm_at];
  if (norm.outputs[0] != pooling.inputs[0] ||
      !program.unchanged_between(norm.inputs, *norm_at, i)) {
    return false;
  }
  const Operand picked = program.add_temporary(DType::Float32, pooling.outputs[0].layout.shape);
  // A gradient that goes elsewhere is still right: the places that the pool picks do not change.
  if (pool->backward) skip_pool_grad(program, *pool->backward, norm, picked);
  pooling.inputs = {norm.inputs[0], norm.inputs[3]};
  norm.inputs[0] = picked;
  norm.outputs[0] = pooling.outputs[0];
  pooling.outputs[0] = picked;
  program.replace(*norm_at, std::move(pooling));
  program.replace(i, std::move(norm));
  return true;
}

}  // namespace stoker::detail
