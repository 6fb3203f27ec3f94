#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <format>

namespace stoker {
namespace {

constexpr std::int64_t most_spellings = 1'000'000;
constexpr std::int64_t most_spelled_bytes = 1 << 28;

bool is_http(std::string_view location) {
  return location.starts_with("http://") || location.starts_with("https://");
}

/// None if these braces are no pattern.
std::vector<std::string> choices_in(std::string_view inside) {
  if (inside.contains(',')) return split_trimmed(inside, ',');
  const auto dots = inside.find("..");
  if (dots == std::string_view::npos) return {};
  const auto from = inside.substr(0, dots);
  const auto to = inside.substr(dots + 2);
  const auto first = whole_number(from);
  const auto last = whole_number(to);
  if (!first || !last) return {};
  const auto is_padded = [](std::string_view text) { return text.size() > 1 && text[0] == '0'; };
  const auto width = is_padded(from) || is_padded(to) ? std::max(from.size(), to.size()) : 1;
  if (std::abs(*last - *first) >= most_spellings || width > 20)
    fail("{{{}}} stands for more than a million files", inside);
  std::vector<std::string> numbers;
  for (std::int64_t i = 0; i <= std::abs(*last - *first); ++i) {
    numbers.push_back(std::format("{:0{}}", *first <= *last ? *first + i : *first - i, width));
  }
  return numbers;
}

}  // namespace

bool is_remote(std::string_view location) {
  return is_http(location) || location.starts_with("s3://");
}

std::string without_credentials(std::string_view text) {
  std::string shown;
  for (std::size_t mark = 0; (mark = text.find("://")) != std::string_view::npos;) {
    const bool has_query = !text.substr(0, mark).ends_with("s3");
    shown += text.substr(0, mark + 3);
    text.remove_prefix(mark + 3);
    // A password with a slash or a space in it makes no valid address, but is a secret all the
    // same.
    const auto host = text.substr(0, text.find_first_of("/? \n"));
    const auto colon = host.rfind(':');
    const bool has_odd_port = colon != std::string_view::npos && !host.ends_with(']') &&
                              colon + 1 < host.size() && !whole_number(host.substr(colon + 1));
    text.remove_prefix((!host.contains('@') && has_odd_port ? text.find('@') : host.rfind('@')) +
                       1);
    // The path may have spaces too.
    const auto start = text.substr(0, text.find("://")).find('?');
    const auto query =
        text.substr(std::min(start, text.size()), text.find_first_of(" \n", start) - start);
    if (!has_query || query.size() < 2) continue;
    shown += text.substr(0, start);
    text.remove_prefix(start + query.size());
  }
  return shown.append(text);
}

std::pair<std::string, std::string> split_query(std::string_view location) {
  const auto mark =
      is_http(location) ? std::min(location.find('?'), location.size()) : location.size();
  return {std::string(location.substr(0, mark)), std::string(location.substr(mark))};
}

std::string file_name_of(std::string_view location) {
  const std::string path =
      split_query(is_remote(location) ? without_credentials(location) : location).first;
  return path.substr(path.rfind('/') + 1);
}

std::string beside(std::string_view location, std::string_view path) {
  if (!is_remote(location)) return std::filesystem::path(location).parent_path() / path;
  // A remote table must not be able to point at other places than its own folder.
  if (path.starts_with('/') || ("/" + std::string(path) + '/').contains("/../")) {
    fail("'{}' is outside the folder of {}", path, without_credentials(location));
  }
  if (path.starts_with("./")) path.remove_prefix(2);
  const auto [plain, query] = split_query(location);
  return plain.substr(0, plain.rfind('/') + 1) +
         (is_http(location) ? percent_encoded(path, true) : std::string(path)) + query;
}

std::string percent_encoded(std::string_view text, bool keeps_slashes) {
  std::string encoded;
  for (const unsigned char c : text) {
    const bool is_plain = (c < 128 && std::isalnum(c) != 0) || c == '-' || c == '_' || c == '.' ||
                          c == '~' || (keeps_slashes && c == '/');
    encoded += is_plain ? std::string(1, static_cast<char>(c)) : std::format("%{:02X}", c);
  }
  return encoded;
}

std::vector<std::string> expand_braces(const std::string& pattern) {
  std::vector<std::string> spellings{""};
  std::size_t done = 0;
  for (std::size_t close = 0, last = 0; (close = pattern.find('}', last)) != std::string::npos;
       last = close + 1) {
    const auto open = std::string_view(pattern).substr(last, close - last).rfind('{');
    if (open == std::string::npos) continue;
    const auto choices =
        choices_in(std::string_view(pattern).substr(last + open + 1, close - last - open - 1));
    if (choices.empty()) continue;
    const auto count = std::ssize(spellings) * std::ssize(choices);
    if (count > most_spellings || count * std::ssize(pattern) > most_spelled_bytes) {
      fail("{} stands for more than a million files", without_credentials(pattern));
    }
    std::vector<std::string> longer;
    for (auto& start : spellings) {
      start += pattern.substr(done, last + open - done);
      for (const auto& choice : choices) longer.push_back(start + choice);
    }
    spellings = std::move(longer);
    done = close + 1;
  }
  for (auto& spelling : spellings) spelling += pattern.substr(done);
  return spellings;
}

}  // namespace stoker
