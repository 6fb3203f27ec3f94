#pragma once

#include <stoker/device/error.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace stoker {

/// What a remote device throws.
class RemoteError : public Error {
 public:
  enum class Kind : std::uint8_t {
    Lost,          // The server cannot be reached or trusted, has gone, or is silent.
    Unauthorised,  // The token is wrong or missing.
    Version,       // The two sides speak different protocols.
    Busy,          // The server has as many clients as it takes.
    BadRequest,
    OutOfMemory,
    Failed,  // The device itself threw, as for an index out of range.
  };

  RemoteError(Kind kind, const std::string& text) : Error(text), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

struct ServerOptions {
  /// Port 0 takes any that is free. Beyond loopback there must be a token, and TLS unless that is
  /// waived.
  std::string listen = "127.0.0.1:3000";
  std::string device = "cpu";
  /// If there is one, it has at least 16 characters.
  std::string token = {};
  /// PEM files, for TLS.
  std::filesystem::path certificate = {};
  std::filesystem::path key = {};
  bool waive_tls = false;

  /// For one client: by default half of what the device has free. All together get three quarters
  /// of that, or this if it is more.
  std::optional<std::int64_t> memory_bytes = std::nullopt;
  int clients = 16;
  /// A client is dropped once it has answered no ping, or asked for nothing, for so long.
  std::chrono::duration<double> silence = std::chrono::minutes(1);
  std::chrono::duration<double> idle = std::chrono::hours(1);

  /// Is told, from any thread, of each client that comes, leaves or is refused.
  std::function<void(const std::string&)> log = {};
};

/// Offers a device over WebSocket, on threads of its own, until it is destroyed.
class Server {
 public:
  /// Throws if the options are unsafe, or the address is taken.
  static std::unique_ptr<Server> start(const ServerOptions& options);
  virtual ~Server() = default;

  /// Such as "ws://127.0.0.1:3000".
  virtual std::string address() const = 0;
};

}  // namespace stoker
