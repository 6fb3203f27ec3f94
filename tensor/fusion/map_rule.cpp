#include <stoker/tensor/fusion/rules.h>

#include <algorithm>
#include <utility>

namespace stoker::detail {
namespace {

using primitive::Map;
using primitive::MapStep;

/// Builds one `Map` from several. Until `build`, a value is an index into `nodes_`.
class Chain {
 public:
  /// Adds a map's steps. An input that an earlier map wrote takes that value.
  void append(const Instruction& instruction) {
    const auto& map = std::get<Map>(instruction.primitive);
    std::vector<std::uint8_t> values;
    values.reserve(Map::max_values);
    for (const auto& input : instruction.inputs) values.push_back(read(input));
    for (MapStep step : map.steps) {
      for_each_argument(step, [&](std::uint8_t& value) { value = values[value]; });
      values.push_back(add(step));
    }
    for (std::size_t i = 0; i < map.results.size(); ++i) {
      drop_output(instruction.outputs[i]);
      outputs_.emplace_back(instruction.outputs[i], values[map.results[i]]);
    }
  }

  /// Lets later maps read `operand` as the value of `written`, which is the same everywhere.
  void spread(const Operand& written, const Operand& operand) {
    const auto found = std::ranges::find(outputs_, written, &Output::first);
    outputs_ = {{operand, found->second}};
  }

  void drop_output(const Operand& operand) {
    std::erase_if(outputs_, [&](const Output& output) { return output.first == operand; });
  }

  /// Nothing if it is past the limits of a `Map`.
  std::optional<Instruction> build() const {
    Instruction instruction;
    Map map;
    std::vector<std::uint8_t> numbers(nodes_.size());
    std::uint8_t next = 0;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (const auto* input = std::get_if<Operand>(&nodes_[i])) {
        instruction.inputs.push_back(*input);
        numbers[i] = next++;
      }
    }
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (const auto* step = std::get_if<MapStep>(&nodes_[i])) {
        for_each_argument(map.steps.emplace_back(*step), [&](auto& v) { v = numbers[v]; });
        numbers[i] = next++;
      }
    }
    for (const auto& [output, value] : outputs_) {
      instruction.outputs.push_back(output);
      map.results.push_back(numbers[value]);
    }
    if (instruction.inputs.size() > Map::max_inputs || outputs_.size() > Map::max_outputs ||
        next > Map::max_values) {
      return std::nullopt;
    }
    instruction.primitive = std::move(map);
    return instruction;
  }

 private:
  using Output = std::pair<Operand, std::uint8_t>;

  template <class Visit>
  static void for_each_argument(MapStep& step, const Visit& visit) {
    const std::array arguments{&step.a, &step.b, &step.c};
    for (int i = 0; i < primitive::arity(step.op); ++i) visit(*arguments[i]);
  }

  std::uint8_t add(const std::variant<Operand, MapStep>& node) {
    nodes_.push_back(node);
    return static_cast<std::uint8_t>(nodes_.size() - 1);
  }

  std::uint8_t read(const Operand& operand) {
    const auto written = std::ranges::find(outputs_, operand, &Output::first);
    if (written != outputs_.end()) return written->second;
    const auto known = std::ranges::find(nodes_, decltype(nodes_)::value_type(operand));
    return known != nodes_.end() ? static_cast<std::uint8_t>(known - nodes_.begin()) : add(operand);
  }

  std::vector<std::variant<Operand, MapStep>> nodes_;
  std::vector<Output> outputs_;
};

/// In one pass, an element may be written only by the position that alone touches it.
bool walk_alike(const Instruction& first, const Instruction& second) {
  const auto clashes = [&](const Operand& output) {
    return std::ranges::any_of(
        std::array{&first.inputs, &first.outputs, &second.inputs, &second.outputs},
        [&](const auto* operands) {
          return std::ranges::any_of(*operands, [&](const Operand& other) {
            return other.buffer == output.buffer && other != output;
          });
        });
  };
  return first.outputs[0].layout.count() == second.outputs[0].layout.count() &&
         std::ranges::none_of(first.outputs, clashes) &&
         std::ranges::none_of(second.outputs, clashes);
}

bool merge(Rewriter& program, int earlier, int later) {
  const Instruction& first = program[earlier];
  if (!walk_alike(first, program[later]) ||
      !program.unchanged_between(first.inputs, earlier, later) ||
      !program.untouched_between(first.outputs, earlier, later)) {
    return false;
  }
  Chain chain;
  chain.append(first);
  chain.append(program[later]);
  for (const auto& output : first.outputs) {
    if (program.producer_only_for(output, later)) chain.drop_output(output);
  }
  auto merged = chain.build();
  if (!merged) return false;
  program.remove(earlier);
  program.replace(later, std::move(*merged));
  return true;
}

/// A constant is computed again by each map that reads it, in whatever shape.
bool inline_constant(Rewriter& program, int constant, int reader, const Operand& input) {
  const Instruction& first = program[constant];
  const bool is_short = std::get<Map>(first.primitive).steps.size() <= 4;
  if (!first.inputs.empty() || !is_short || first.outputs.size() != 1 ||
      !program.is_whole(first.outputs[0]) ||
      program.buffer(input.buffer).role == BufferRole::Captured) {
    return false;
  }
  Chain chain;
  chain.append(first);
  chain.spread(first.outputs[0], input);
  chain.append(program[reader]);
  chain.drop_output(input);
  auto merged = chain.build();
  if (merged) program.replace(reader, std::move(*merged));
  return merged.has_value();
}

}  // namespace

bool merge_maps(Rewriter& program, int i) {
  if (program.as<Map>(i) == nullptr) return false;
  for (const auto& input : std::vector(program[i].inputs)) {
    const auto& writers = program.writers(input.buffer);
    const auto after = std::ranges::lower_bound(writers, i);
    if (after == writers.begin()) continue;
    const int writer = *(after - 1);
    if (program.as<Map>(writer) == nullptr) continue;
    if ((writers.size() == 1 && inline_constant(program, writer, i, input)) ||
        merge(program, writer, i)) {
      return true;
    }
  }
  return false;
}

}  // namespace stoker::detail
