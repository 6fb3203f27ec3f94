#include <stoker/device/cuda/context.h>
#include <stoker/device/cuda/convolution.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/internal/plan_cache.h>

#include <cudnn.h>

#include <array>
#include <utility>

namespace stoker::cuda {
namespace {

void check(cudnnStatus_t status, const char* what) {
  if (status != CUDNN_STATUS_SUCCESS) {
    fail("cuDNN: {} failed: {}", what, cudnnGetErrorString(status));
  }
}

template <class Descriptor, auto Create, auto Destroy>
struct Described : Owned<Descriptor, Destroy> {
  Described() {
    Descriptor raw = nullptr;
    check(Create(&raw), "creating a descriptor");
    this->reset(raw);
  }
};

using Images =
    Described<cudnnTensorDescriptor_t, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>;
using Filters =
    Described<cudnnFilterDescriptor_t, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor>;
using Sliding = Described<cudnnConvolutionDescriptor_t, cudnnCreateConvolutionDescriptor,
                          cudnnDestroyConvolutionDescriptor>;

/// The three passes differ only in these functions and in the order of their operands.
template <class Performance, auto Rank, auto WorkspaceSize, auto Compute>
struct Pass {
  using Ranked = Performance;
  static constexpr auto rank = Rank;
  static constexpr auto workspace_size = WorkspaceSize;
  static constexpr auto compute = Compute;
};

struct Plan {
  Plan(const primitive::Window& window, const Shape& x_shape, const Shape& y_shape) {
    const auto& [v, h] = window;
    const auto size = [](const Shape& shape, int axis) { return static_cast<int>(shape[axis]); };
    for (const auto& [images, shape] : {std::pair{x.get(), x_shape}, {y.get(), y_shape}}) {
      check(cudnnSetTensor4dDescriptor(images, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, size(shape, 0),
                                       size(shape, 3), size(shape, 1), size(shape, 2)),
            "describing images");
    }
    check(cudnnSetFilter4dDescriptor(filters.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC,
                                     size(y_shape, 3), size(x_shape, 3), v.size, h.size),
          "describing filters");
    check(cudnnSetConvolution2dDescriptor(sliding.get(), v.padding, h.padding, v.stride, h.stride,
                                          1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
          "describing a convolution");
  }

  Images x, y;
  Filters filters;
  Sliding sliding;
  int algorithm = -1;
  std::size_t workspace_bytes = 0;
};

}  // namespace

struct ConvolutionPlans {
  Described<cudnnHandle_t, cudnnCreate, cudnnDestroy> handle;
  PlanCache<std::pair<bool, std::array<std::int64_t, 12>>, Plan> plans;
};

namespace {

/// Takes the repeatable algorithm that cuDNN's heuristic ranks first; none is chosen by timing.
template <class Pass>
void choose_algorithm(Plan& plan, const Launch& launch, auto first, auto second, auto result) {
  auto* handle = launch.context.convolution_plans->handle.get();
  const auto math = launch.tf32 ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH;
  check(cudnnSetConvolutionMathType(plan.sliding.get(), math), "setting the precision");
  constexpr std::size_t most_workspace_bytes = 1 << 30;  // The FFT algorithms can ask for far more.
  std::array<typename Pass::Ranked, 16> ranked{};
  int count = 0;
  check(Pass::rank(handle, first, second, plan.sliding.get(), result, ranked.size(), &count,
                   ranked.data()),
        "ranking algorithms");
  for (const auto& entry : std::span(ranked).first(count)) {
    if (entry.status == CUDNN_STATUS_SUCCESS && entry.determinism == CUDNN_DETERMINISTIC &&
        Pass::workspace_size(handle, first, second, plan.sliding.get(), result, entry.algo,
                             &plan.workspace_bytes) == CUDNN_STATUS_SUCCESS &&
        plan.workspace_bytes <= most_workspace_bytes) {
      plan.algorithm = entry.algo;
      return;
    }
  }
  fail("cuDNN has no repeatable algorithm for this convolution that needs under 1 GB");
}

/// Each operand is a descriptor and its data.
template <class Pass>
void execute(Plan& plan, const Launch& launch, auto first, const float* first_data, auto second,
             const float* second_data, auto result) {
  if (plan.algorithm < 0) choose_algorithm<Pass>(plan, launch, first, second, result);
  auto* handle = launch.context.convolution_plans->handle.get();
  const float one = 1;
  const float zero = 0;
  check(cudnnSetStream(handle, launch.stream), "setting the stream");
  check(Pass::compute(handle, &one, first, first_data, second, second_data, plan.sliding.get(),
                      static_cast<decltype(Pass::Ranked::algo)>(plan.algorithm),
                      launch.scratch<std::byte>(plan.workspace_bytes), plan.workspace_bytes, &zero,
                      result, launch.output(0)),
        "a convolution");
}

}  // namespace

void convolve_with_cudnn(const kernels::ConvolutionJob& job, const Launch& launch) {
  auto& library = launch.context.convolution_plans;
  if (!library) library = std::make_shared<ConvolutionPlans>();
  const auto plan = library->plans.get({launch.tf32, job.key(job.images())}, job.window,
                                       job.x_shape, job.y_shape);
  auto* x = plan->x.get();
  auto* y = plan->y.get();
  auto* filters = plan->filters.get();
  if (job.pass == kernels::ConvolutionPass::Forward) {
    execute<Pass<cudnnConvolutionFwdAlgoPerf_t, cudnnGetConvolutionForwardAlgorithm_v7,
                 cudnnGetConvolutionForwardWorkspaceSize, cudnnConvolutionForward>>(
        *plan, launch, x, job.x, filters, job.filters, y);
  } else if (job.pass == kernels::ConvolutionPass::InputGrad) {
    execute<Pass<cudnnConvolutionBwdDataAlgoPerf_t, cudnnGetConvolutionBackwardDataAlgorithm_v7,
                 cudnnGetConvolutionBackwardDataWorkspaceSize, cudnnConvolutionBackwardData>>(
        *plan, launch, filters, job.filters, y, job.y, x);
  } else {
    execute<Pass<cudnnConvolutionBwdFilterAlgoPerf_t, cudnnGetConvolutionBackwardFilterAlgorithm_v7,
                 cudnnGetConvolutionBackwardFilterWorkspaceSize, cudnnConvolutionBackwardFilter>>(
        *plan, launch, x, job.x, y, job.y, filters);
  }
}

}  // namespace stoker::cuda
