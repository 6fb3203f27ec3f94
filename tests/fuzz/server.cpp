// libFuzzer's target for the server's handling of messages, kernels included. With $STOKER_SEEDS,
// it writes the conformance table's small instructions into that folder instead, as messages.
#include <stoker/device/cpu/backend.h>
#include <stoker/device/device.h>
#include <stoker/device/internal/environment.h>
#include <stoker/device/remote/session.h>
#include <stoker/device/resources.h>

#include "conformance/check.h"
#include "support/spy_backend.h"

#include <fstream>
#include <map>

namespace {

using namespace stoker;
using namespace stoker::remote;

/// It bounds the time that one instruction can take.
constexpr std::int64_t fuzzed_bytes = 128 << 10;

std::string as_message(Instruction instruction, bool is_replayed) {
  std::string message;
  std::vector<Place> places;
  for (auto* operands : {&instruction.inputs, &instruction.outputs}) {
    for (Operand& operand : *operands) {
      operand.buffer = static_cast<int>(places.size());
      const Place place = places.emplace_back(places.size() + 1, 0);
      append(message, request::Allocate{place.buffer, operand.layout.offset_bytes() +
                                                          operand.layout.span_bytes()});
      if (!is_floating(operand.layout.dtype)) append(message, request::Write{place, "\1"});
    }
  }
  if (is_replayed) {
    append(message, request::Prepare{1, {instruction}});
    append(message, request::Replay{1, places});
    append(message, request::Forget{1});
  } else {
    append(message, request::Run{{instruction}, places});
  }
  append(message, request::Read{places.back(), 1});
  append(message, request::Release{1});
  return message;
}

void write_seeds(const std::string& folder) {
  const Device spy = test::SpyBackend::on(Device());
  std::map<std::string_view, int> seen;
  spy.as<test::SpyBackend>().watch = [&](const Instruction& instruction) {
    const auto name = name_of(instruction.primitive);
    const auto is_large = [](const Operand& operand) {
      return operand.layout.span_bytes() > fuzzed_bytes / 5;
    };
    if (std::ranges::any_of(instruction.inputs, is_large) || ++seen[name] > 200) return;
    std::ofstream(std::format("{}/{}-{}", folder, name, seen[name]))
        << as_message(instruction, seen[name] % 2 == 0);
  };
  for (const auto& entry : conformance::all_cases()) conformance::check(entry, {spy});
  const Operand number{0, {}};  // The table's own updates are all too large.
  spy.as<test::SpyBackend>().watch(
      {primitive::AdamW{}, std::vector(6, number), std::vector(3, number)});
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  set_thread_budget(1);
  const std::string folder = environment("STOKER_SEEDS");
  if (folder.empty()) return 0;
  write_seeds(folder);
  std::exit(0);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  Allowance allowance{fuzzed_bytes, fuzzed_bytes};
  try {
    Session session(cpu::make_backend(), allowance, [](const Reply& reply) {
      std::string message;
      append(message, reply);
      std::string_view sent = message;
      if (take_reply(sent).index() != reply.index() || !sent.empty()) std::abort();
    });
    session.handle({data, size});
  } catch (const RemoteError& error) {
    if (error.kind() != RemoteError::Kind::BadRequest) std::abort();
  }
  if (allowance.left_for_all != fuzzed_bytes) std::abort();
  return 0;
}
// NOLINTEND(readability-identifier-naming)
