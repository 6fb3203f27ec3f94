#include <stoker/device/cuda/context.h>
#include <stoker/device/cuda/convolution.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/internal/plan_cache.h>

#include <cudnn.h>

#include <array>
#include <optional>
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
  Plan(const kernels::ConvolutionJob& job, Precision wanted) : precision(wanted) {
    const auto& [v, h] = job.window;
    const Shape& x_shape = job.x_shape;
    const Shape& y_shape = job.y_shape;
    if (std::max(x_shape.count(), y_shape.count()) > INT32_MAX) {
      fail("conv2d: cuDNN takes under 2^31 values, and the images are {}; try a smaller batch",
           x_shape);
    }
    const auto type = wanted == Precision::BFloat16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
    const auto size = [](const Shape& shape, int axis) { return static_cast<int>(shape[axis]); };
    for (const auto& [images, shape] : {std::pair{x.get(), x_shape}, {y.get(), y_shape}}) {
      check(cudnnSetTensor4dDescriptor(images, CUDNN_TENSOR_NHWC, type, size(shape, 0),
                                       size(shape, 3), size(shape, 1), size(shape, 2)),
            "describing images");
    }
    check(cudnnSetFilter4dDescriptor(filters.get(), type, CUDNN_TENSOR_NHWC, size(y_shape, 3),
                                     size(x_shape, 3), v.size, h.size),
          "describing filters");
    check(cudnnSetConvolution2dDescriptor(sliding.get(), v.padding, h.padding, v.stride, h.stride,
                                          1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
          "describing a convolution");
  }

  Precision precision;
  Images x, y;
  Filters filters;
  Sliding sliding;
  bool is_ranked = false;
  std::optional<int> algorithm;
  std::size_t workspace_bytes = 0;
};

}  // namespace

struct ConvolutionPlans {
  Described<cudnnHandle_t, cudnnCreate, cudnnDestroy> handle;
  PlanCache<std::pair<Precision, std::array<std::int64_t, 12>>, Plan> plans;
};

namespace {

/// Takes the repeatable algorithm that cuDNN's heuristic ranks first; none is chosen by timing.
template <class Pass>
void choose_algorithm(Plan& plan, cudnnHandle_t handle, auto first, auto second, auto result) {
  const bool is_exact = plan.precision == Precision::Float32;
  const auto set_math = [&](cudnnMathType_t math) {
    check(cudnnSetConvolutionMathType(plan.sliding.get(), is_exact ? CUDNN_FMA_MATH : math),
          "setting the precision");
  };
  set_math(CUDNN_TENSOR_OP_MATH);
  constexpr std::size_t most_workspace_bytes = 1 << 30;  // The FFT algorithms can ask for far more.
  std::array<typename Pass::Ranked, 16> ranked{};
  int count = 0;
  const auto status = Pass::rank(handle, first, second, plan.sliding.get(), result, ranked.size(),
                                 &count, ranked.data());
  if (plan.precision == Precision::BFloat16 && status != CUDNN_STATUS_SUCCESS) return;
  check(status, "ranking algorithms");
  for (const auto& entry : std::span(ranked).first(count)) {
    if (entry.status != CUDNN_STATUS_SUCCESS || entry.determinism != CUDNN_DETERMINISTIC) continue;
    set_math(entry.mathType);
    if (Pass::workspace_size(handle, first, second, plan.sliding.get(), result, entry.algo,
                             &plan.workspace_bytes) == CUDNN_STATUS_SUCCESS &&
        plan.workspace_bytes <= most_workspace_bytes) {
      plan.algorithm = entry.algo;
      return;
    }
  }
}

/// Takes the descriptors of the two inputs and the output. Gives whether cuDNN has an algorithm.
template <class Pass>
bool execute(Plan& plan, const Launch& launch, std::array<int, 2> inputs, auto first, auto second,
             auto result) {
  auto* handle = launch.context.convolution_plans->handle.get();
  check(cudnnSetStream(handle, launch.stream), "setting the stream");
  if (!plan.is_ranked) choose_algorithm<Pass>(plan, handle, first, second, result);
  plan.is_ranked = true;
  if (!plan.algorithm) return false;

  // cuDNN gives its result the inputs' type, and its ranking takes their alignment for granted.
  const bool narrows = plan.precision == Precision::BFloat16;
  const DType dtype = narrows ? DType::BFloat16 : DType::Float32;
  const auto operand = [&](int i) {
    const void* data = launch.input(i);
    return narrows || alignment_of(data) < 16 ? launch.repacked(i, dtype).data : data;
  };
  const void* first_data = operand(inputs[0]);
  const void* second_data = operand(inputs[1]);
  const Shape& shape = launch.output_shape(0);
  void* output = launch.output(0);
  if (narrows) output = launch.scratch<BFloat16>(shape.count());
  const float one = 1;
  const float zero = 0;
  check(Pass::compute(handle, &one, first, first_data, second, second_data, plan.sliding.get(),
                      static_cast<decltype(Pass::Ranked::algo)>(*plan.algorithm),
                      launch.scratch<std::byte>(plan.workspace_bytes), plan.workspace_bytes, &zero,
                      result, output),
        "a convolution");
  if (narrows) {
    launch.run_part(primitive::Copy{}, {{output, Layout::contiguous(dtype, shape)}},
                    {launch.output(0), Layout::contiguous(DType::Float32, shape)});
  }
  return true;
}

bool convolve_in(Precision precision, const kernels::ConvolutionJob& job, const Launch& launch) {
  auto& library = launch.context.convolution_plans;
  if (!library) library = std::make_shared<ConvolutionPlans>();
  const auto plan = library->plans.get({precision, job.key(job.images())}, job, precision);
  auto* x = plan->x.get();
  auto* y = plan->y.get();
  auto* filters = plan->filters.get();
  if (job.pass == kernels::ConvolutionPass::Forward) {
    return execute<Pass<cudnnConvolutionFwdAlgoPerf_t, cudnnGetConvolutionForwardAlgorithm_v7,
                        cudnnGetConvolutionForwardWorkspaceSize, cudnnConvolutionForward>>(
        *plan, launch, {0, 1}, x, filters, y);
  }
  if (job.pass == kernels::ConvolutionPass::InputGrad) {
    return execute<
        Pass<cudnnConvolutionBwdDataAlgoPerf_t, cudnnGetConvolutionBackwardDataAlgorithm_v7,
             cudnnGetConvolutionBackwardDataWorkspaceSize, cudnnConvolutionBackwardData>>(
        *plan, launch, {1, 0}, filters, y, x);
  }
  return execute<
      Pass<cudnnConvolutionBwdFilterAlgoPerf_t, cudnnGetConvolutionBackwardFilterAlgorithm_v7,
           cudnnGetConvolutionBackwardFilterWorkspaceSize, cudnnConvolutionBackwardFilter>>(
      *plan, launch, {1, 0}, x, y, filters);
}

}  // namespace

void convolve_with_cudnn(const kernels::ConvolutionJob& job, const Launch& launch) {
  // Its bfloat16 kernels for tensor cores take channels in eights.
  const bool narrows =
      job.precision == Precision::BFloat16 && job.x_shape[3] % 8 == 0 && job.y_shape[3] % 8 == 0;
  if (narrows && convolve_in(Precision::BFloat16, job, launch)) return;
  if (!convolve_in(std::min(job.precision, Precision::TensorFloat32), job, launch)) {
    fail("cuDNN has no repeatable algorithm for this convolution that needs under 1 GB");
  }
}

}  // namespace stoker::cuda
