#include <stoker/device/cuda/check.h>
#include <stoker/device/internal/fail.h>

namespace stoker::cuda {

void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  fail("cuda: {} failed: {}", what, cudaGetErrorString(status));
}

CurrentDevice::CurrentDevice(int index) : index_(index) {
  check(cudaGetDevice(&previous_), "finding the current device");
  check(cudaSetDevice(index), "selecting a device");
}

CurrentDevice::~CurrentDevice() {
  if (previous_ != index_) cudaSetDevice(previous_);
}

}  // namespace stoker::cuda
