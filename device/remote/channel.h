#pragma once

#include <stoker/device/remote/address.h>
#include <stoker/device/server.h>

#include <algorithm>

namespace stoker::remote {

using Seconds = std::chrono::duration<double>;

/// An open WebSocket, with a thread of its own that always reads, and so always answers pings. Any
/// thread may call any method.
class Channel {
 public:
  struct Message {
    std::shared_ptr<void> owner;
    std::string_view bytes;
  };
  /// These are called on the channel's thread, `on_end` once and last.
  struct Callbacks {
    std::function<void(Message)> on_message;
    std::function<void(const std::string& reason)> on_end;
  };

  /// Drops the connection. No callback comes afterwards.
  virtual ~Channel() = default;

  virtual void start(Callbacks callbacks) = 0;
  /// It never waits, and leaves `message` empty for the next.
  virtual void send(std::string& message) = 0;
  /// Waits until little is left to send, or the channel has ended. False if the time runs out.
  virtual bool wait_for_room(Seconds patience) = 0;
  /// On the channel's thread, in a millisecond.
  virtual void soon(std::function<void()> action) = 0;
  /// Ends it in good order, after what has been sent.
  virtual void close() = 0;
};

/// Whether it can stand in a header as it is.
inline bool is_token(std::string_view text) {
  return text.size() <= 1000 &&
         std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

struct Credentials {
  std::string token;
  std::string authority_file;  // If not the system's.
};

/// `timeout` is for the handshake, and for any silence later.
std::unique_ptr<Channel> connect(const Address& address, const Credentials& credentials,
                                 Seconds timeout);

/// A listening socket.
class Listener {
 public:
  struct Caller {
    std::string address;
    /// Shakes hands, which takes up to ten seconds. If the caller may enter, `admit` is asked for
    /// room. Throws the reason for any refusal.
    std::function<std::unique_ptr<Channel>(const std::function<bool()>& admit)> greet;
  };

  /// Throws if the options are unsafe for the address.
  static std::unique_ptr<Listener> open(const ServerOptions& options);
  virtual ~Listener() = default;

  virtual Address address() const = 0;
  /// None if nobody calls for a tenth of a second.
  virtual std::optional<Caller> accept() = 0;
};

}  // namespace stoker::remote
