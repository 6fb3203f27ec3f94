#pragma once

/// Marks a function that CPU kernels and CUDA kernels share.
#ifdef __CUDACC__
#define STOKER_SHARED __host__ __device__ inline
#else
#define STOKER_SHARED inline
#endif
