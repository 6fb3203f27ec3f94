#pragma once

#include <stoker/device/remote/client_memory.h>

namespace stoker::remote {

/// Carries out one client's requests, none of which it trusts. It knows nothing of sockets.
class Session {
 public:
  using Send = std::function<void(const Reply&)>;

  /// Sends the welcome.
  Session(std::unique_ptr<Backend> backend, Allowance& allowance, Send send);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// A request that fails is told of in the next answer. It throws if the message is malformed.
  void handle(std::string_view message);

 private:
  struct Program {
    std::vector<Instruction> instructions;
    std::int64_t bytes;
    std::unique_ptr<Executable> executable;
  };

  void apply(const request::Allocate& request) { memory_.allocate(request.buffer, request.bytes); }
  void apply(const request::Release& request) { memory_.release(request.buffer); }
  void apply(const request::Write& request) { memory_.write(request.target, request.bytes); }
  void apply(const request::Read& request);
  void apply(const request::Synchronize& /*request*/) { backend_->synchronize(); }
  void apply(const request::Run& request);
  void apply(const request::Prepare& request);
  void apply(const request::Replay& request);
  void apply(const request::Forget& request);

  void answer();

  std::vector<Binding> checked_bindings(std::span<const Instruction> instructions,
                                        std::span<const Place> places);

  std::unique_ptr<Backend> backend_;
  std::int64_t most_elements_;
  Send send_;
  ClientMemory memory_;
  std::unordered_map<Id, Program> programs_;
  std::optional<RemoteError> failure_;
};

}  // namespace stoker::remote
