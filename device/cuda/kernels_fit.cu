#include <stoker/device/cuda/kernels_fit.h>
#include <stoker/device/cuda/runtime.h>
#include <stoker/device/error.h>

#include <string>

namespace stoker::cuda {
namespace {

__global__ void probe_kernel() {}

}  // namespace

void require_kernels(int index) {
  cudaFuncAttributes attributes{};
  const auto status = cudaFuncGetAttributes(&attributes, reinterpret_cast<void*>(probe_kernel));
  if (status != cudaErrorNoKernelImageForDevice && status != cudaErrorInvalidDeviceFunction) {
    return check(status, "loading kernels");
  }
  cudaGetLastError();
  throw Error("cuda:" + std::to_string(index) +
              " is unavailable: this build has no kernels for it; build Stoker there with "
              "-DCMAKE_CUDA_ARCHITECTURES=native");
}

}  // namespace stoker::cuda
