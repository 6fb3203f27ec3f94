#pragma once

#include <string>
#include <string_view>

namespace stoker::remote {

struct Address {
  bool has_tls = false;
  std::string host;  // In lower case, and without brackets.
  int port = 3000;

  /// From "ws://host", "wss://host:port" or "ws://[::1]:port/".
  static Address parse(std::string_view text);
  std::string authority() const;
  /// The one spelling of each address.
  std::string text() const { return (has_tls ? "wss://" : "ws://") + authority(); }
};

}  // namespace stoker::remote
