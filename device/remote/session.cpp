#include <stoker/device/remote/contracts.h>
#include <stoker/device/remote/session.h>

namespace stoker::remote {

Session::Session(std::unique_ptr<Backend> backend, Allowance& allowance, Send send)
    : backend_(std::move(backend)),
      most_elements_(allowance.each),
      send_(std::move(send)),
      memory_(*backend_, allowance) {
  send_(reply::Welcome{allowance.each, backend_->smallest_shared_buffer()});
}

Session::~Session() {
  try {
    backend_->synchronize();
  } catch (const Error&) {
    return;  // There is nobody left to tell.
  }
}

void Session::handle(std::string_view message) {
  while (!message.empty()) {
    const Request request = take_request(message);
    try {
      std::visit([this](const auto& chosen) { apply(chosen); }, request);
    } catch (const RemoteError& error) {
      if (!failure_) failure_ = error;
    } catch (const std::exception& error) {
      if (!failure_) failure_.emplace(RemoteError::Kind::Failed, error.what());
    }
    if (std::holds_alternative<request::Read>(request) ||
        std::holds_alternative<request::Synchronize>(request))
      answer();
  }
  send_(reply::Acknowledge{});
}

void Session::answer() {
  const auto failure = std::exchange(failure_, std::nullopt);
  failure ? send_(reply::Failure{failure->kind(), failure->what()}) : send_(reply::Done{});
}

void Session::apply(const request::Read& request) {
  const auto [buffer, offset] = memory_.bind(request.source, request.bytes);
  std::string chunk;
  for (std::int64_t done = 0; done < request.bytes && !failure_; done += chunk_bytes) {
    chunk.resize(std::min(chunk_bytes, request.bytes - done));
    backend_->read({buffer, offset + done}, std::as_writable_bytes(std::span(chunk)));
    send_(reply::Data{chunk});
  }
}

std::vector<Binding> Session::checked_bindings(std::span<const Instruction> instructions,
                                               std::span<const Place> places) {
  std::vector<Binding> bindings;
  bindings.reserve(places.size());
  for (const Place place : places)
    bindings.push_back(place.buffer == 0 ? Binding{} : memory_.bind(place));
  for (const auto& instruction : instructions) check_places(instruction, bindings);
  return bindings;
}

void Session::apply(const request::Run& request) {
  for (const auto& instruction : request.instructions) check_contract(instruction, most_elements_);
  backend_->run(request.instructions, checked_bindings(request.instructions, request.bindings));
}

void Session::apply(const request::Prepare& request) {
  require(!programs_.contains(request.program), "the program id {} is taken", request.program);
  auto bytes = with_overhead(0);
  for (const auto& instruction : request.instructions) {
    check_contract(instruction, most_elements_);
    // The back end has a copy.
    bytes += 2 * with_overhead(std::ssize(instruction.inputs) * std::int64_t{sizeof(Operand)} +
                               std::ssize(instruction.outputs) * std::int64_t{sizeof(Operand)});
  }
  auto executable = backend_->prepare(request.instructions);
  memory_.charge(bytes);
  programs_.emplace(request.program, Program{request.instructions, bytes, std::move(executable)});
}

void Session::apply(const request::Replay& request) {
  require(programs_.contains(request.program), "this client has no program {}", request.program);
  const Program& found = programs_.at(request.program);
  found.executable->run(checked_bindings(found.instructions, request.bindings));
}

void Session::apply(const request::Forget& request) {
  if (const auto gone = programs_.extract(request.program)) memory_.refund(gone.mapped().bytes);
}

}  // namespace stoker::remote
