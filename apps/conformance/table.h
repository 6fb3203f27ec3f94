#pragma once

#include <stoker/stoker.h>

#include "reference.h"

#include <functional>
#include <string>
#include <vector>

namespace stoker::conformance {

/// An operand, filled with values drawn evenly from `low` to `high`.
struct Input {
  Shape shape;
  double low = -2;
  double high = 2;
  DType dtype = DType::Float32;
};

using Tensors = std::vector<Tensor>;

/// One operation and its definition. The gradient of each float32 input is checked too, against
/// differences of that definition.
struct Case {
  std::string name;
  std::vector<Input> inputs;
  std::function<Tensor(const Tensors&)> operation;
  std::function<reference::Array(const reference::Arrays&)> definition;
  /// The last inputs that get no gradient, such as running statistics.
  std::size_t constants = 0;
  bool can_record = true;
  Precision precision = Precision::Float32;
};

std::vector<Case> all_cases();

}  // namespace stoker::conformance
