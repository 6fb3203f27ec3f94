#include <stoker/device/cuda/runtime.h>
#include <stoker/device/internal/fail.h>

namespace stoker::cuda {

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

Event::Event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  event_.reset(event);
}

CurrentDevice::CurrentDevice(int index) : index_(index) {
  check(cudaGetDevice(&previous_), "finding the current device");
  check(cudaSetDevice(index), "selecting a device");
}

CurrentDevice::~CurrentDevice() {
  if (previous_ != index_) cudaSetDevice(previous_);
}

}  // namespace stoker::cuda
