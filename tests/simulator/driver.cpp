#include "queues.h"

#include <cuda.h>

#include <cstdio>

// A libcuda.so.1 that lists the simulated GPUs.
// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
CUresult cuInit(unsigned /*Flags*/) { return CUDA_SUCCESS; }

CUresult cuDeviceGetCount(int* count) {
  *count = simulator::gpu_count;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int len, CUdevice dev) {
  std::snprintf(name, len, "Simulated GPU %c", 'A' + dev);
  return CUDA_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)
