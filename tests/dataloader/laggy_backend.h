#pragma once

#include "fixtures.h"

#include <atomic>
#include <future>

namespace stoker::test {

/// "laggy:N" is the CPU, but that each upload ends after a delay of its own, so they overtake each
/// other. Until then its buffer holds rubbish.
class LaggyBackend final : public Backend {
 public:
  static Device numbered(int number) {
    [[maybe_unused]] static const bool registered =
        (register_backend(
             "laggy", [](std::string_view text) { return std::make_unique<LaggyBackend>(text); }),
         true);
    return Device("laggy:" + std::to_string(number));
  }

  explicit LaggyBackend(std::string_view text) : name_(text) {}

  std::string name() const override { return name_; }
  std::shared_ptr<Buffer> allocate(std::int64_t bytes) override { return cpu_.allocate(bytes); }
  void write(Binding target, std::span<const std::byte> source) override {
    cpu_.write(target, source);
  }
  void read(Binding source, std::span<std::byte> target) override { cpu_.read(source, target); }
  void run(std::span<const Instruction> instructions, std::span<const Binding> bindings) override {
    cpu_.run(instructions, bindings);
  }

  Upload upload(const std::shared_ptr<Buffer>& staging) override {
    while (is_stuck) std::this_thread::sleep_for(200us);
    if (is_broken) throw Error(name_ + " is out of memory");
    bytes_uploaded += staging->bytes;
    const auto buffer = allocate(staging->bytes);
    std::fill_n(buffer->address, buffer->bytes, std::byte{0xab});
    const auto delay = Random(++uploads).below(longest_delay_us) * 1us;
    return {buffer, std::make_shared<Transfer>(std::async(std::launch::async, [=] {
              std::this_thread::sleep_for(delay);
              std::copy_n(staging->address, staging->bytes, buffer->address);
            }))};
  }

  std::atomic<std::int64_t> longest_delay_us = 1500;
  std::atomic<bool> is_stuck = false;
  std::atomic<bool> is_broken = false;
  std::atomic<std::int64_t> uploads = 0;
  std::atomic<std::int64_t> bytes_uploaded = 0;

 private:
  struct Transfer final : Fence {
    explicit Transfer(std::future<void> copying) : copy(std::move(copying)) {}
    void order_before_later_work() override { copy.wait(); }

    std::future<void> copy;
  };

  std::string name_;
  Backend& cpu_ = Device().backend();
};

inline std::vector<Device> laggy_devices(int count) {
  std::vector<Device> devices(count);
  for (int i = 0; i < count; ++i) devices[i] = LaggyBackend::numbered(i);
  return devices;
}

}  // namespace stoker::test
