#include <stoker/device/internal/fail.h>
#include <stoker/device/remote/address.h>

#include <algorithm>
#include <regex>

namespace stoker::remote {

Address Address::parse(std::string_view text) {
  if (text.find_first_of("@?") != std::string_view::npos)
    fail("a device's address has no user or query; put the token into STOKER_REMOTE_TOKEN");
  std::string lower(text.substr(0, 300));
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  const std::regex form(R"((wss?)://(?:([\w.-]+)|\[([\w:.%]+)\])(?::(\d{1,5}))?/?)");
  std::smatch parts;
  if (lower.size() < text.size() || !std::regex_match(lower, parts, form) ||
      (parts[4].matched && std::stoi(parts[4]) > 65535))
    fail("bad address '{}'; write ws://HOST:PORT, or wss://HOST:PORT for TLS", lower);
  Address address{parts[1] == "wss", parts[2].str() + parts[3].str()};
  if (parts[4].matched) address.port = std::stoi(parts[4]);
  return address;
}

std::string Address::authority() const {
  return std::format("{}:{}", host.contains(':') ? '[' + host + ']' : host, port);
}

}  // namespace stoker::remote
