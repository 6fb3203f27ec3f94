#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stoker {

/// The parts between separators, each without the white space around it. Empty parts are kept.
std::vector<std::string> split_trimmed(std::string_view text, char separator);

}  // namespace stoker
