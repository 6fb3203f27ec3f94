#pragma once

#include <stoker/device/device.h>

#include <atomic>
#include <functional>

namespace stoker::test {

/// A back end from outside the library, built on public headers alone. "spy:NAME" does its work on
/// the device NAME, and shows each instruction to `watch`.
class SpyBackend final : public Backend {
 public:
  /// Registers the scheme if need be.
  static Device on(Device inner);

  explicit SpyBackend(Device inner) : inner_(inner) {}

  std::string name() const override { return "spy:" + to_string(inner_); }
  std::shared_ptr<Buffer> allocate(std::int64_t bytes) override;
  void write(Binding target, std::span<const std::byte> source) override;
  void read(Binding source, std::span<std::byte> target) override;
  void run(std::span<const Instruction> instructions, std::span<const Binding> bindings) override;
  void synchronize() override {
    ++waits;
    inner_.synchronize();
  }

  std::unique_ptr<Download> download(Binding source, std::int64_t bytes) override {
    return inner_.backend().download(source, bytes);
  }
  std::optional<MemorySizes> memory() const override { return pretended_memory; }

  std::function<void(const Instruction&)> watch;
  std::optional<MemorySizes> pretended_memory;
  std::atomic<std::int64_t> waits = 0;  // Calls to `read` and `synchronize`.
  std::atomic<std::int64_t> bytes_written = 0;

 private:
  Device inner_;
};

}  // namespace stoker::test
