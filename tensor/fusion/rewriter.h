#pragma once

#include <stoker/tensor/internal/program.h>

#include <optional>
#include <span>
#include <vector>

namespace stoker::detail {

/// A program with an index of who reads and writes what, for rules to query and edit.
/// Instructions keep their numbers until `finish`.
class Rewriter {
 public:
  explicit Rewriter(Program& program);

  int size() const { return static_cast<int>(program_.instructions.size()); }
  const Instruction& operator[](int i) const { return program_.instructions[i]; }
  bool is_removed(int i) const { return (*this)[i].outputs.empty(); }
  const BufferInfo& buffer(int number) const { return program_.buffers[number]; }

  /// The parameters of instruction `i`, if there is one and it is an `Op`.
  template <class Op>
  const Op* as(std::optional<int> i) const {
    return i && !is_removed(*i) ? std::get_if<Op>(&(*this)[*i].primitive) : nullptr;
  }

  /// The instructions that read or write a buffer, in order, each once.
  const std::vector<int>& readers(int buffer) const { return readers_[buffer]; }
  const std::vector<int>& writers(int buffer) const { return writers_[buffer]; }

  /// Whether the operand is all of its buffer, in memory order.
  bool is_whole(const Operand& operand) const;
  /// The instruction that makes `operand`, if that is the whole of a temporary that is written
  /// once, whole. Such a value can be renamed, moved or dropped freely.
  std::optional<int> producer(const Operand& operand) const;
  /// As `producer`, if also no instruction but `reader` reads the value.
  std::optional<int> producer_only_for(const Operand& operand, int reader) const;

  /// Whether no instruction strictly between `from` and `to` writes one of the operands' buffers.
  bool unchanged_between(std::span<const Operand> operands, int from, int to) const;
  /// Whether none of them reads or writes one.
  bool untouched_between(std::span<const Operand> operands, int from, int to) const;

  /// A new contiguous temporary.
  Operand add_temporary(DType dtype, const Shape& shape);
  void replace(int i, Instruction instruction);
  void remove(int i) { replace(i, {}); }
  /// Drops the removed instructions.
  void finish();

 private:
  void index(int i, bool present);

  Program& program_;
  std::vector<std::vector<int>> readers_;
  std::vector<std::vector<int>> writers_;
};

/// The same memory as the whole, contiguous `operand`, in another shape.
Operand reshaped(const Operand& operand, const Shape& shape);
inline Operand flattened(const Operand& operand) {
  return reshaped(operand, {operand.layout.count()});
}

/// Whether the instruction is a `Map` of just this one step on its inputs in order.
bool is_single_step(const Instruction& instruction, primitive::MapOp op);

}  // namespace stoker::detail
