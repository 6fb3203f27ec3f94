#include <stoker/device/cuda/graph.h>
#include <stoker/device/cuda/kernels_fit.h>
#include <stoker/device/cuda/transfers.h>
#include <stoker/device/internal/fail.h>

#include <dlpack/dlpack.h>

#include <charconv>

namespace stoker::cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int index) : context_(index), transfers_(context_) {}

  std::string name() const override { return "cuda:" + std::to_string(context_.index); }

  std::shared_ptr<Buffer> allocate(std::int64_t bytes) override {
    return context_.memory.allocate(bytes);
  }

  void write(Binding target, std::span<const std::byte> source) override {
    copy(target.buffer->address + target.offset_bytes, source.data(), source.size());
  }

  void read(Binding source, std::span<std::byte> target) override {
    copy(target.data(), source.buffer->address + source.offset_bytes, target.size());
  }

  void run(std::span<const Instruction> instructions, std::span<const Binding> bindings) override {
    const Session session(context_);
    context_.launch_each(instructions, bindings);
  }

  void synchronize() override {
    const Session session(context_);
    context_.finish();
  }

  std::unique_ptr<Executable> prepare(std::vector<Instruction> instructions) override {
    return make_graph(context_, std::move(instructions));
  }

  // A kernel on more than this fills the GPU by itself.
  std::int64_t smallest_shared_buffer() const override { return 16 << 20; }

  std::optional<MemorySizes> memory() const override { return context_.memory.sizes(); }

  std::shared_ptr<Buffer> allocate_staging(std::int64_t bytes) override {
    return transfers_.allocate_staging(bytes);
  }

  Upload upload(const std::shared_ptr<Buffer>& staging) override {
    return transfers_.upload(staging);
  }

  std::unique_ptr<Download> download(Binding source, std::int64_t bytes) override {
    return transfers_.download(source, bytes);
  }

  std::optional<DlpackDevice> dlpack_device() const override { return {{kDLCUDA, context_.index}}; }

  void hand_over(ForeignStream stream) override {
    const Session session(context_);
    stream ? order(context_.stream.get(), handle_of(*stream)) : context_.finish();
  }

  void take_back(ForeignStream stream) noexcept override {
    try {
      const Session session(context_);
      // A thread's own default stream is another one on each thread.
      if (stream && handle_of(*stream) != cudaStreamPerThread) {
        order(handle_of(*stream), context_.stream.get());
      } else {
        check(cudaDeviceSynchronize(), "waiting for another framework");
      }
    } catch (const Error&) {
      return;  // A failed device fails its next call too, where that can be thrown.
    }
  }

 private:
  static cudaStream_t handle_of(std::uintptr_t stream) {
    return reinterpret_cast<cudaStream_t>(stream);  // NOLINT(performance-no-int-to-ptr)
  }

  void order(cudaStream_t earlier, cudaStream_t later) const {
    check(cudaEventRecord(mark_.get(), earlier), "marking a tensor for another framework");
    check(cudaStreamWaitEvent(later, mark_.get()), "ordering another framework's stream");
  }

  void copy(void* target, const void* source, std::size_t bytes) {
    const Session session(context_);
    check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, context_.stream.get()),
          "copying");
    context_.finish();
  }

  Context context_;
  Transfers transfers_;
  Event mark_;
};

int parse_index(std::string_view text) {
  if (text == "cuda") return 0;
  int index = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data() + text.find(':') + 1, end, index).ptr != end || index < 0) {
    fail("bad device '{}'; write cuda, or cuda:N with N from 0", text);
  }
  return index;
}

int count_gpus() {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "finding the driver");
  if (driver == 0) fail("cuda is unavailable: this machine has no NVIDIA driver");
  if (driver / 1000 < CUDART_VERSION / 1000) {
    fail("cuda is unavailable: the NVIDIA driver is for CUDA {}, and must be for {} or later",
         driver / 1000, CUDART_VERSION / 1000);
  }
  int count = 0;
  const auto status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) fail("cuda is unavailable: {}", cudaGetErrorString(status));
  return count;
}

}  // namespace
}  // namespace stoker::cuda

extern "C" [[gnu::visibility("default")]] stoker::Backend* stoker_open_cuda(std::string_view text) {
  using namespace stoker::cuda;
  const int index = parse_index(text);
  const int count = count_gpus();
  if (index >= count) stoker::fail("there is no {}: the last GPU is cuda:{}", text, count - 1);
  const CurrentDevice device(index);
  require_kernels(index);
  return new CudaBackend(index);
}
