#pragma once

#include "table.h"

namespace stoker::conformance {

/// Runs a case on each device: with its operands in four arrangements of strides, at once and as a
/// recorded step. Gives a line for each that fails or throws.
std::vector<std::string> check(const Case& test, const std::vector<Device>& devices);

}  // namespace stoker::conformance
