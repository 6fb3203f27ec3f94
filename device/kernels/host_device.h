#pragma once

/// Marks a function that CPU kernels and CUDA kernels share.
#ifdef __CUDACC__
#define STOKER_SHARED __host__ __device__ inline
#else
#define STOKER_SHARED inline
#endif

/// Unrolls a short loop whole, so that the arrays that it indexes can live in registers.
#ifdef __CUDA_ARCH__
#define STOKER_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define STOKER_UNROLL
#else
#define STOKER_UNROLL _Pragma("GCC unroll 8")
#endif
