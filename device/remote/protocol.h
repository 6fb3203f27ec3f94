#pragma once

#include <stoker/device/instruction.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/server.h>

#include <string_view>
#include <variant>

/// What the two sides say. A WebSocket message is one reply, or any number of requests. The client
/// chooses the ids, so that only `Read` and `Synchronize` need an answer.
namespace stoker::remote {

/// Any change to the structs here, or to the primitives, needs another.
inline constexpr std::string_view protocol_name = "stoker.v1";

inline constexpr std::int64_t most_message_bytes = 16 << 20;
/// Tensors travel in parts of this size, which with their headers take four writes to a socket.
inline constexpr std::int64_t chunk_bytes = 254 << 10;
/// The most that a client may have sent and not yet had acknowledged.
inline constexpr std::int64_t window_bytes = 64 << 20;

/// What a buffer or a message counts as against a limit.
constexpr std::int64_t with_overhead(std::int64_t bytes) { return bytes + 512; }

using Id = std::uint64_t;

/// A `Binding`. Buffer 0 is none.
struct Place {
  Id buffer;
  std::int64_t offset;
};

namespace request {

struct Allocate {
  Id buffer;
  std::int64_t bytes;
};
struct Release {
  Id buffer;
};
struct Write {
  Place target;
  std::string_view bytes;
};
/// Is answered by any number of `Data`, and then `Done` or `Failure`.
struct Read {
  Place source;
  std::int64_t bytes;
};
/// Is answered by `Done` or `Failure`.
struct Synchronize {};
struct Run {
  std::vector<Instruction> instructions;
  std::vector<Place> bindings;
};
struct Prepare {
  Id program;
  std::vector<Instruction> instructions;
};
struct Replay {
  Id program;
  std::vector<Place> bindings;
};
struct Forget {
  Id program;
};

}  // namespace request

namespace reply {

/// The first.
struct Welcome {
  std::int64_t memory_bytes;
  std::int64_t smallest_shared_buffer;
};
/// One message has been dealt with.
struct Acknowledge {};
struct Data {
  std::string_view bytes;
};
struct Done {};
/// Of the first request that failed since the last answer.
struct Failure {
  RemoteError::Kind kind;
  std::string_view text;
};
/// The last: the server is closing the connection.
struct Goodbye {
  Failure reason;
};

}  // namespace reply

using Request = std::variant<request::Allocate, request::Release, request::Write, request::Read,
                             request::Synchronize, request::Run, request::Prepare, request::Replay,
                             request::Forget>;
using Reply = std::variant<reply::Welcome, reply::Acknowledge, reply::Data, reply::Done,
                           reply::Failure, reply::Goodbye>;

void append(std::string& message, const Request& request);
void append(std::string& message, const Reply& reply);

/// These take one from the front of `message`, which its views then point into. They throw if it is
/// malformed.
Request take_request(std::string_view& message);
Reply take_reply(std::string_view& message);

template <class... Args>
[[noreturn]] void refuse(RemoteError::Kind kind, MessageFormat<Args...> format,
                         const Args&... args) {
  throw RemoteError(kind, std::format(format, printable(args)...));
}

template <class... Args>
void require(bool holds, MessageFormat<Args...> format, const Args&... args) {
  if (!holds) refuse<Args...>(RemoteError::Kind::BadRequest, format, args...);
}

}  // namespace stoker::remote
