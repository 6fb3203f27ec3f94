#include <stoker/device/cpu/backend.h>
#include <stoker/device/cpu/kernels.h>

#include <dlpack/dlpack.h>

#include <algorithm>

namespace stoker::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  std::string name() const override { return "cpu"; }

  std::shared_ptr<Buffer> allocate(std::int64_t bytes) override { return cpu::allocate(bytes); }

  void write(Binding target, std::span<const std::byte> source) override {
    std::ranges::copy(source, target.buffer->address + target.offset_bytes);
  }

  void read(Binding source, std::span<std::byte> target) override {
    std::copy_n(source.buffer->address + source.offset_bytes, target.size(), target.data());
  }

  void run(std::span<const Instruction> instructions, std::span<const Binding> bindings) override {
    for (const auto& instruction : instructions) {
      const auto evaluate = [&](const auto& op) {
        if constexpr (requires { op.precision; }) {
          if (op.precision == Precision::BFloat16) {
            return cpu::run(op, RoundedOperands(instruction, bindings).call());
          }
        }
        cpu::run(op, {instruction, bindings});
      };
      std::visit(evaluate, instruction.primitive);
    }
  }

  Upload upload(const std::shared_ptr<Buffer>& staging) override { return {staging, nullptr}; }

  std::optional<DlpackDevice> dlpack_device() const override { return {{kDLCPU, 0}}; }
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace stoker::cpu
