#pragma once

#include <stoker/device/error.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace stoker::http {

struct Request {
  std::string url;
  std::string name;  // For messages.
  std::vector<std::string> headers = {};
  /// For AWS's signature: its scope, and the keys. Signed requests follow no redirection.
  std::string signing = {};
  std::string user = {};
  std::string password = {};
  std::string certificates = {};  // A file of authorities, in place of the system's.
  /// With pauses that double from a fifth of a second.
  int attempts = 4;
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  // By names in lower case.
  std::string redirected_to = {};

  std::string header(const std::string& name) const;
};

/// The server said no.
class Refusal : public Error {
 public:
  Refusal(const std::string& message, Response answer)
      : Error(message), response(std::make_shared<Response>(std::move(answer))) {}

  std::shared_ptr<const Response> response;
};

/// Gives false to end the transfer.
using Sink = std::function<bool(const Response&, std::string_view bytes)>;

/// A GET with verified TLS. Lost connections and a server's passing troubles are tried again; the
/// sink gets each byte of the body once.
Response get(const Request& request, const Sink& sink);

}  // namespace stoker::http
