#include <stoker/device/cuda/runtime.h>
#include <stoker/device/internal/fail.h>

#include <cuda.h>

namespace stoker::cuda {
namespace {

bool is_in_use(int index) {
  static auto* const get_state = [] {
    void* function = nullptr;
    check(cudaGetDriverEntryPointByVersion("cuDevicePrimaryCtxGetState", &function, 13'000,
                                           cudaEnableDefault, nullptr),
          "finding the driver");
    return reinterpret_cast<decltype(&cuDevicePrimaryCtxGetState)>(function);
  }();
  unsigned flags = 0;
  int is_active = 0;
  return get_state == nullptr || get_state(index, &flags, &is_active) != CUDA_SUCCESS ||
         is_active != 0;
}

}  // namespace

void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  fail("cuda: {} failed: {}", what, cudaGetErrorString(status));
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return Stream(stream);
}

Event::Event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags | cudaEventDisableTiming), "creating an event");
  event_.reset(event);
}

bool Event::is_done() const {
  const auto status = cudaEventQuery(get());
  if (status != cudaErrorNotReady) check(status, "running kernels");
  return status == cudaSuccess;
}

CurrentDevice::CurrentDevice(int index) : index_(index) {
  check(cudaGetDevice(&previous_), "finding the current device");
  check(cudaSetDevice(index), "selecting a device");
  if (previous_ != index && !is_in_use(previous_)) previous_ = index;
}

CurrentDevice::~CurrentDevice() {
  // Its failure is the host program's to find, and must not pass for a kernel's.
  if (previous_ != index_ && cudaSetDevice(previous_) != cudaSuccess) cudaGetLastError();
}

}  // namespace stoker::cuda
