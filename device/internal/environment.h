#pragma once

#include <chrono>
#include <string>

namespace stoker {

/// Empty if the variable is not set.
std::string environment(const char* name);

/// Throws if it is set to anything but a positive number.
std::chrono::duration<double> seconds_in_environment(const char* name, double fallback);

}  // namespace stoker
