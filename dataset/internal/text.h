#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

/// The parts between separators, each without the white space around it. Empty parts are kept.
std::vector<std::string> split_trimmed(std::string_view text, char separator);

/// Windows editors put one before UTF-8.
std::string without_byte_order_mark(std::string text);

/// The same, but it throws if `text`, which is how `path` starts, is UTF-16 or no text at all.
std::string utf8_text(std::string text, const std::filesystem::path& path);

/// With \n for each \r\n, and for each \r that stands alone.
std::string with_plain_line_ends(std::string text);

/// For ASCII letters, in any locale.
std::string lower_case(std::string_view text);

/// The number that `text` spells in decimal digits, if it is nothing else.
std::optional<std::int64_t> whole_number(std::string_view text);

}  // namespace stoker
