#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <charconv>

namespace stoker {

std::vector<std::string> split_trimmed(std::string_view text, char separator) {
  constexpr std::string_view blank = " \t\r\n";
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const auto end = std::min(text.find(separator, start), text.size());
    auto& part = parts.emplace_back(text.substr(start, end - start));
    part.erase(part.find_last_not_of(blank) + 1).erase(0, part.find_first_not_of(blank));
    start = end + 1;
  }
  return parts;
}

std::string without_byte_order_mark(std::string text) {
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

std::string utf8_text(std::string text, const std::filesystem::path& path) {
  if (text.find('\0') != std::string::npos || text.starts_with("\xff\xfe") ||
      text.starts_with("\xfe\xff")) {
    fail("{} is not UTF-8 text; save it as that", path);
  }
  return without_byte_order_mark(std::move(text));
}

std::string with_plain_line_ends(std::string text) {
  std::size_t kept = 0;
  char before = 0;
  for (const char c : text) {
    if (before != '\r' || c != '\n') text[kept++] = c == '\r' ? '\n' : c;
    before = c;
  }
  text.resize(kept);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c += c >= 'A' && c <= 'Z' ? 'a' - 'A' : 0;
  return lower;
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || stop != text.end() || text.starts_with('-')) return std::nullopt;
  return value;
}

}  // namespace stoker
