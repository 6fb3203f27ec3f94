#include <stoker/device/backend.h>
#include <stoker/device/device.h>

#include <utility>

namespace stoker {
namespace {

class InstructionList final : public Executable {
 public:
  InstructionList(Backend& backend, std::vector<Instruction> instructions)
      : backend_(backend), instructions_(std::move(instructions)) {}

  void run(std::span<const Binding> bindings) override { backend_.run(instructions_, bindings); }

 private:
  Backend& backend_;
  std::vector<Instruction> instructions_;
};

class FinishedDownload final : public Download {
 public:
  explicit FinishedDownload(std::vector<std::byte> bytes) : bytes_(std::move(bytes)) {}

  bool is_done() override { return true; }
  std::span<const std::byte> wait() override { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace

std::unique_ptr<Executable> Backend::prepare(std::vector<Instruction> instructions) {
  return std::make_unique<InstructionList>(*this, std::move(instructions));
}

std::shared_ptr<Buffer> Backend::allocate_staging(std::int64_t bytes) {
  return Device().backend().allocate(bytes);
}

Upload Backend::upload(const std::shared_ptr<Buffer>& staging) {
  auto buffer = allocate(staging->bytes);
  write({buffer.get()}, {staging->address, static_cast<std::size_t>(staging->bytes)});
  return {std::move(buffer), nullptr};
}

std::unique_ptr<Download> Backend::download(Binding source, std::int64_t bytes) {
  std::vector<std::byte> copy(bytes);
  read(source, copy);
  return std::make_unique<FinishedDownload>(std::move(copy));
}

}  // namespace stoker
