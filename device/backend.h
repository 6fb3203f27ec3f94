#pragma once

#include <stoker/device/instruction.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stoker {

/// Memory of one back end. `address` is in that back end's own space, and null if it has none;
/// a back end that needs more derives from this.
struct Buffer {
  std::byte* address = nullptr;
  std::int64_t bytes = 0;
};

/// What a buffer number in an instruction stands for.
struct Binding {
  Buffer* buffer = nullptr;
  std::int64_t offset_bytes = 0;
};

/// A list of instructions that a back end has got ready to run many times.
class Executable {
 public:
  virtual ~Executable() = default;
  virtual void run(std::span<const Binding> bindings) = 0;
};

/// The end of a transfer that runs beside the computation.
class Fence {
 public:
  virtual ~Fence() = default;
  /// Makes the work that is submitted from now on wait for the transfer. The host need not wait.
  virtual void order_before_later_work() = 0;
};

struct Upload {
  std::shared_ptr<Buffer> buffer;
  std::shared_ptr<Fence> fence;  // Null if the data is already there.
};

/// Bytes on their way to the host.
class Download {
 public:
  virtual ~Download() = default;
  virtual bool is_done() = 0;
  /// They last as long as this does. Throws if work before the copy has failed.
  virtual std::span<const std::byte> wait() = 0;
};

/// In bytes.
struct MemorySizes {
  std::int64_t free = 0;
  std::int64_t total = 0;
};

/// A device as DLPack names it.
struct DlpackDevice {
  int type;  // A `DLDeviceType`.
  int number;
};

/// A stream as DLPack numbers them: for CUDA, its handle, or 1 for the default one.
using ForeignStream = std::optional<std::uintptr_t>;

/// Holds memory and evaluates instructions. Any thread may call any method. Work may be
/// asynchronous, but takes effect in the order of the calls, and a buffer may be released while
/// work on it is pending.
class Backend {
 public:
  virtual ~Backend() = default;

  /// The device's one spelling, such as "cuda:0".
  virtual std::string name() const = 0;
  /// Uninitialised memory.
  virtual std::shared_ptr<Buffer> allocate(std::int64_t bytes) = 0;
  virtual void write(Binding target, std::span<const std::byte> source) = 0;
  virtual void read(Binding source, std::span<std::byte> target) = 0;
  virtual void run(std::span<const Instruction> instructions,
                   std::span<const Binding> bindings) = 0;

  /// Waits for all work, and throws if some of it failed.
  virtual void synchronize() {}
  /// By default, the result hands the list to `run`.
  virtual std::unique_ptr<Executable> prepare(std::vector<Instruction> instructions);
  /// A memory plan gives smaller buffers a place of their own. A back end that overlaps independent
  /// instructions raises this, since shared memory would order them.
  virtual std::int64_t smallest_shared_buffer() const { return 0; }
  /// If it has memory of its own, and can tell.
  virtual std::optional<MemorySizes> memory() const { return std::nullopt; }

  /// Host memory for a loader's worker to fill and pass to `upload`.
  virtual std::shared_ptr<Buffer> allocate_staging(std::int64_t bytes);
  /// Starts to move a staging buffer to the device. By default it is a plain `write`.
  virtual Upload upload(const std::shared_ptr<Buffer>& staging);
  /// Queues a copy to the host behind the work so far. By default it is a plain `read`.
  virtual std::unique_ptr<Download> download(Binding source, std::int64_t bytes);

  /// Where its buffers' addresses point, if other frameworks can use them.
  virtual std::optional<DlpackDevice> dlpack_device() const { return std::nullopt; }
  /// Orders the work so far before what another framework does from now on in its `stream`, or with
  /// none, before all that it does.
  virtual void hand_over(ForeignStream /*stream*/) { synchronize(); }
  /// The reverse, before a buffer that it had is used again.
  virtual void take_back(ForeignStream /*stream*/) noexcept {}
};

}  // namespace stoker
