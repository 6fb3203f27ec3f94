#include "numbers.h"
#include "queues.h"

#include <cudnn.h>

#include <algorithm>
#include <cstring>

// cuDNN's three convolutions by their definitions, for channels that come last.
// NOLINTBEGIN(readability-identifier-naming): the names are cuDNN's.
struct cudnnContext {
  int gpu = simulator::current_gpu();
  cudaStream_t stream = nullptr;
};

struct cudnnTensorStruct {
  bool is_narrow;
  int n, c, h, w;

  std::int64_t at(std::int64_t image, int y, int x) const { return ((image * h + y) * w + x) * c; }
};

struct cudnnFilterStruct : cudnnTensorStruct {};

struct cudnnConvolutionStruct {
  int top, left, down, across;
};

namespace simulator {
namespace {

struct Operand : cudnnTensorStruct {
  Operand(const cudnnTensorStruct* shape, const void* data)
      : cudnnTensorStruct(*shape), numbers{data, is_narrow} {}

  Numbers numbers;
};

/// The images, the filters and the convolved images. Each pass computes one from the other two.
using Operands = std::array<Operand, 3>;

void convolve(const Operands& operands, cudnnConvolutionStruct sliding, int unknown) {
  const auto& [x, w, y] = operands;
  const int first = (unknown + 1) % 3;
  const int second = (unknown + 2) % 3;
  std::vector<double> sums(operands[unknown].at(operands[unknown].n, 0, 0));
  for (std::int64_t i = 0; i < y.at(y.n, 0, 0); ++i) {
    const auto pixel = static_cast<int>(i / y.c);
    for (int tap = 0; tap < w.h * w.w; ++tap) {
      const int row = pixel / y.w % y.h * sliding.down - sliding.top + tap / w.w;
      const int column = pixel % y.w * sliding.across - sliding.left + tap % w.w;
      if (row < 0 || row >= x.h || column < 0 || column >= x.w) continue;
      std::array at{x.at(pixel / y.w / y.h, row, column), w.at(i % y.c, 0, tap), i};
      for (int c = 0; c < x.c; ++c, ++at[0], ++at[1]) {
        sums[at[unknown]] +=
            operands[first].numbers[at[first]] * operands[second].numbers[at[second]];
      }
    }
  }
  for (std::int64_t i = 0; i < std::ssize(sums); ++i) operands[unknown].numbers.set(i, sums[i]);
}

cudnnStatus_t status_of(bool is_right) {
  return is_right ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t queue_pass(cudnnHandle_t handle, const Operands& operands,
                         cudnnConvolutionStruct sliding, int unknown, void* workspace,
                         std::size_t workspace_bytes) {
  const auto& [x, w, y] = operands;
  const auto is_aligned = [](const Operand& operand) {
    return reinterpret_cast<std::uintptr_t>(operand.numbers.data) % 16 == 0;
  };
  const bool agree = x.is_narrow == w.is_narrow && x.is_narrow == y.is_narrow && x.n == y.n &&
                     x.c == w.c && std::ranges::all_of(operands, is_aligned) && y.c == w.n &&
                     handle->gpu == current_gpu() &&
                     y.h == (x.h + 2 * sliding.top - w.h) / sliding.down + 1 &&
                     y.w == (x.w + 2 * sliding.left - w.w) / sliding.across + 1;
  const auto work = [=] {
    std::memset(workspace, 0xff, workspace_bytes);
    convolve(operands, sliding, unknown);
  };
  return status_of(agree && enqueue(handle->stream, work) == cudaSuccess);
}

/// As if it had nothing in bfloat16 for more than 32 filters, so that both cases occur.
template <class Performance>
cudnnStatus_t rank(const cudnnTensorStruct* filters, int* count, Performance* results) {
  const bool can = !filters->is_narrow || filters->n <= 32;
  results[0] = {.status = can ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED,
                .determinism = CUDNN_DETERMINISTIC};
  *count = 1;
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace
}  // namespace simulator

using namespace simulator;

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define OWNED(Type, create, destroy)    \
  cudnnStatus_t create(Type** handle) { \
    *handle = new Type{};               \
    return CUDNN_STATUS_SUCCESS;        \
  }                                     \
  cudnnStatus_t destroy(Type* handle) { \
    delete handle;                      \
    return CUDNN_STATUS_SUCCESS;        \
  }

OWNED(cudnnContext, cudnnCreate, cudnnDestroy)
OWNED(cudnnTensorStruct, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor)
OWNED(cudnnFilterStruct, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor)
OWNED(cudnnConvolutionStruct, cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor)

#define PLANNED(Pass, Short, First, Second, Result)                                        \
  cudnnStatus_t cudnnGetConvolution##Pass##Algorithm_v7(                                   \
      cudnnHandle_t, First, Second, cudnnConvolutionDescriptor_t, Result, int, int* count, \
      cudnnConvolution##Short##AlgoPerf_t* results) {                                      \
    return rank(filters, count, results);                                                  \
  }                                                                                        \
  cudnnStatus_t cudnnGetConvolution##Pass##WorkspaceSize(                                  \
      cudnnHandle_t, First, Second, cudnnConvolutionDescriptor_t, Result,                  \
      cudnnConvolution##Short##Algo_t, std::size_t* bytes) {                               \
    *bytes = filters->at(1, 0, 0);                                                         \
    return CUDNN_STATUS_SUCCESS;                                                           \
  }

PLANNED(Forward, Fwd, cudnnTensorStruct*, cudnnFilterStruct* filters, cudnnTensorStruct*)
PLANNED(BackwardData, BwdData, cudnnFilterStruct* filters, cudnnTensorStruct*, cudnnTensorStruct*)
PLANNED(BackwardFilter, BwdFilter, cudnnTensorStruct*, cudnnTensorStruct*,
        cudnnFilterStruct* filters)

// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)

const char* cudnnGetErrorString(cudnnStatus_t) { return "the simulator refused it"; }

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  handle->stream = streamId;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensorDesc,
                                         cudnnTensorFormat_t format, cudnnDataType_t dataType,
                                         int n, int c, int h, int w) {
  *tensorDesc = {dataType == CUDNN_DATA_BFLOAT16, n, c, h, w};
  return status_of(format == CUDNN_TENSOR_NHWC);
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filterDesc,
                                         cudnnDataType_t dataType, cudnnTensorFormat_t format,
                                         int k, int c, int h, int w) {
  return cudnnSetTensor4dDescriptor(filterDesc, format, dataType, k, c, h, w);
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convDesc, int pad_h,
                                              int pad_w, int u, int v, int dilation_h,
                                              int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t computeType) {
  *convDesc = {pad_h, pad_w, u, v};
  return status_of(dilation_h * dilation_w == 1 && mode == CUDNN_CROSS_CORRELATION &&
                   computeType == CUDNN_DATA_FLOAT);
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t, cudnnMathType_t) {
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void*,
                                      cudnnTensorDescriptor_t xDesc, const void* x,
                                      cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc,
                                      cudnnConvolutionFwdAlgo_t, void* workSpace,
                                      std::size_t workSpaceSizeInBytes, const void*,
                                      cudnnTensorDescriptor_t yDesc, void* y) {
  return queue_pass(handle, {{{xDesc, x}, {wDesc, w}, {yDesc, y}}}, *convDesc, 2, workSpace,
                    workSpaceSizeInBytes);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void*,
                                           cudnnFilterDescriptor_t wDesc, const void* w,
                                           cudnnTensorDescriptor_t dyDesc, const void* dy,
                                           cudnnConvolutionDescriptor_t convDesc,
                                           cudnnConvolutionBwdDataAlgo_t, void* workSpace,
                                           std::size_t workSpaceSizeInBytes, const void*,
                                           cudnnTensorDescriptor_t dxDesc, void* dx) {
  return queue_pass(handle, {{{dxDesc, dx}, {wDesc, w}, {dyDesc, dy}}}, *convDesc, 0, workSpace,
                    workSpaceSizeInBytes);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void*,
                                             cudnnTensorDescriptor_t xDesc, const void* x,
                                             cudnnTensorDescriptor_t dyDesc, const void* dy,
                                             cudnnConvolutionDescriptor_t convDesc,
                                             cudnnConvolutionBwdFilterAlgo_t, void* workSpace,
                                             std::size_t workSpaceSizeInBytes, const void*,
                                             cudnnFilterDescriptor_t dwDesc, void* dw) {
  return queue_pass(handle, {{{xDesc, x}, {dwDesc, dw}, {dyDesc, dy}}}, *convDesc, 1, workSpace,
                    workSpaceSizeInBytes);
}
// NOLINTEND(readability-identifier-naming)
