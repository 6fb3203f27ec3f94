#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

/// Without the white space around it.
std::string_view trimmed(std::string_view text);

/// The parts between separators. Empty parts are kept.
std::vector<std::string_view> split_at(std::string_view text, char separator);

/// The same, each trimmed.
std::vector<std::string> split_trimmed(std::string_view text, char separator);

/// Windows editors put one before UTF-8.
std::string without_byte_order_mark(std::string text);

/// The same, but it throws if `text`, which is how `path` starts, is UTF-16 or no text at all.
std::string utf8_text(std::string text, const std::filesystem::path& path);

/// The UTF-8, with no byte-order mark, of bytes in an encoding that iconv knows. Errors name
/// `origin` and the line.
std::string decoded_text(std::string bytes, const std::string& encoding, const std::string& origin);

/// From one encoding that iconv knows to another. Throws if the bytes are not in the first.
std::string recoded(std::string_view bytes, const std::string& from, const std::string& to);

/// Whether it is UTF-8 with no zero byte.
bool is_text(std::string_view bytes);

/// With \n for each \r\n, and for each \r that stands alone.
std::string with_plain_line_ends(std::string text);

/// For ASCII letters, in any locale.
std::string lower_case(std::string_view text);

/// The number that `text` spells in decimal digits, if it is nothing else.
std::optional<std::int64_t> whole_number(std::string_view text);

}  // namespace stoker
