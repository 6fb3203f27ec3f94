#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

#include <iconv.h>

#include <algorithm>
#include <charconv>
#include <memory>

namespace stoker {

namespace {

/// With no zero byte. It has no early exit, so that it is vectorised.
bool is_ascii(std::string_view bytes) {
  signed char lowest = 1;
  for (const char c : bytes) lowest = std::min(lowest, static_cast<signed char>(c));
  return lowest > 0;
}

struct Conversion {
  std::string text;
  bool is_whole;  // Or else `text` ends where the bytes stopped making sense.
};

Conversion convert_text(std::string_view bytes, const std::string& encoding,
                        const std::string& to_encoding = "UTF-8") {
  iconv_t opened = iconv_open(to_encoding.c_str(), encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    fail("the encoding '{}' is not known; 'iconv --list' names those that are", encoding);
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  char* from = const_cast<char*>(bytes.data());
  std::size_t left = bytes.size();
  Conversion result{{}, true};
  while (left > 0 && result.is_whole) {
    const auto done = result.text.size();
    std::size_t room = left + 16;
    result.text.resize(done + room);
    char* to = &result.text[done];
    result.is_whole =
        iconv(converter.get(), &from, &left, &to, &room) != SIZE_MAX || errno == E2BIG;
    result.text.resize(result.text.size() - room);
  }
  return result;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

std::vector<std::string> split_trimmed(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : split_at(text, separator)) parts.emplace_back(trimmed(part));
  return parts;
}

std::string decoded_text(std::string bytes, const std::string& encoding,
                         const std::string& origin) {
  if (encoding == "UTF-8" && is_ascii(bytes)) return bytes;
  auto [text, is_whole] = convert_text(bytes, encoding);
  if (const auto zero = text.find('\0'); !is_whole || zero != std::string::npos) {
    fail(
        "{} is not {} text, from line {} on; save it as UTF-8, or give its encoding, as with "
        "--encoding windows-1252 or utf-16",
        origin, encoding, 1 + std::ranges::count(std::string_view(text).substr(0, zero), '\n'));
  }
  return without_byte_order_mark(std::move(text));
}

std::string recoded(std::string_view bytes, const std::string& from, const std::string& to) {
  auto [text, is_whole] = convert_text(bytes, from, to);
  if (!is_whole) fail("its text is not {}", from);
  return std::move(text);
}

bool is_text(std::string_view bytes) {
  return is_ascii(bytes) || (!bytes.contains('\0') && convert_text(bytes, "UTF-8").is_whole);
}

std::string without_byte_order_mark(std::string text) {
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

std::string utf8_text(std::string text, const std::filesystem::path& path) {
  if (text.contains('\0') || text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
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
