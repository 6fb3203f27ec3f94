#include "support/spy_backend.h"

#include <mutex>
#include <vector>

namespace stoker::test {

Device SpyBackend::on(Device inner) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    register_backend("spy", [](std::string_view text) {
      return std::make_unique<SpyBackend>(text == "spy" ? Device() : Device(text.substr(4)));
    });
  });
  return Device("spy:" + to_string(inner));
}

std::shared_ptr<Buffer> SpyBackend::allocate(std::int64_t bytes) {
  // Filled with NaN, so that an element that no kernel writes cannot pass for a right one.
  auto buffer = inner_.backend().allocate(bytes);
  inner_.backend().write({buffer.get()}, std::vector<std::byte>(bytes, std::byte{0xff}));
  return buffer;
}

void SpyBackend::write(Binding target, std::span<const std::byte> source) {
  bytes_written += std::ssize(source);
  inner_.backend().write(target, source);
}

void SpyBackend::read(Binding source, std::span<std::byte> target) {
  ++waits;
  inner_.backend().read(source, target);
}

void SpyBackend::run(std::span<const Instruction> instructions, std::span<const Binding> bindings) {
  for (const auto& instruction : instructions) {
    if (watch) watch(instruction);
  }
  inner_.backend().run(instructions, bindings);
}

}  // namespace stoker::test
