#include <stoker/dataset/internal/text.h>

#include <algorithm>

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

}  // namespace stoker
