#include <stoker/device/cuda/context.h>
#include <stoker/device/internal/fail.h>

#include <cudnn.h>

#include <array>
#include <map>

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

class ConvolutionPlans {
 public:
  Plan& get(int pass, const primitive::Window& window, const Shape& x, const Shape& y, bool tf32) {
    const auto& [v, h] = window;
    const Key key{pass,      tf32, v.size, v.stride, v.padding, h.size, h.stride,
                  h.padding, x[0], x[1],   x[2],     x[3],      y[3]};
    if (plans_.size() == most_plans) plans_.clear();
    return plans_.try_emplace(key, window, x, y).first->second;
  }

  cudnnHandle_t handle() const { return handle_.get(); }

 private:
  using Key = std::array<std::int64_t, 13>;

  Described<cudnnHandle_t, cudnnCreate, cudnnDestroy> handle_;
  std::map<Key, Plan> plans_;
};

namespace {

Plan& plan_for(int pass, const primitive::Window& window, const Shape& x, const Shape& y,
               const Launch& launch) {
  auto& plans = launch.context.convolution_plans;
  if (!plans) plans = std::make_shared<ConvolutionPlans>();
  return plans->get(pass, window, x, y, launch.context.tf32);
}

/// Takes the repeatable algorithm that cuDNN's heuristic ranks first; none is chosen by timing.
template <class Pass>
void choose_algorithm(Plan& plan, const Launch& launch, auto first, auto second, auto result) {
  auto* handle = launch.context.convolution_plans->handle();
  const auto math = launch.context.tf32 ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH;
  check(cudnnSetConvolutionMathType(plan.sliding.get(), math), "setting the precision");
  std::array<typename Pass::Ranked, 16> ranked{};
  int count = 0;
  check(Pass::rank(handle, first, second, plan.sliding.get(), result, ranked.size(), &count,
                   ranked.data()),
        "ranking algorithms");
  for (const auto& entry : std::span(ranked).first(count)) {
    if (entry.status == CUDNN_STATUS_SUCCESS && entry.determinism == CUDNN_DETERMINISTIC &&
        Pass::workspace_size(handle, first, second, plan.sliding.get(), result, entry.algo,
                             &plan.workspace_bytes) == CUDNN_STATUS_SUCCESS) {
      plan.algorithm = entry.algo;
      return;
    }
  }
  fail("cuDNN has no repeatable algorithm for this convolution");
}

/// Each operand is a descriptor and its data.
template <class Pass>
void execute(Plan& plan, const Launch& launch, auto first, const float* first_data, auto second,
             const float* second_data, auto result) {
  if (plan.algorithm < 0) choose_algorithm<Pass>(plan, launch, first, second, result);
  auto* handle = launch.context.convolution_plans->handle();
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

template <>
void run(const primitive::Convolution& op, const Launch& launch) {
  auto& plan = plan_for(0, op.window, launch.input_shape(0), launch.output_shape(0), launch);
  execute<Pass<cudnnConvolutionFwdAlgoPerf_t, cudnnGetConvolutionForwardAlgorithm_v7,
               cudnnGetConvolutionForwardWorkspaceSize, cudnnConvolutionForward>>(
      plan, launch, plan.x.get(), launch.input(0), plan.filters.get(), launch.input(1),
      plan.y.get());
}

template <>
void run(const primitive::ConvolutionInputGrad& op, const Launch& launch) {
  auto& plan = plan_for(1, op.window, launch.output_shape(0), launch.input_shape(0), launch);
  execute<Pass<cudnnConvolutionBwdDataAlgoPerf_t, cudnnGetConvolutionBackwardDataAlgorithm_v7,
               cudnnGetConvolutionBackwardDataWorkspaceSize, cudnnConvolutionBackwardData>>(
      plan, launch, plan.filters.get(), launch.input(1), plan.y.get(), launch.input(0),
      plan.x.get());
}

template <>
void run(const primitive::ConvolutionFilterGrad& op, const Launch& launch) {
  auto& plan = plan_for(2, op.window, launch.input_shape(1), launch.input_shape(0), launch);
  execute<Pass<cudnnConvolutionBwdFilterAlgoPerf_t, cudnnGetConvolutionBackwardFilterAlgorithm_v7,
               cudnnGetConvolutionBackwardFilterWorkspaceSize, cudnnConvolutionBackwardFilter>>(
      plan, launch, plan.x.get(), launch.input(1), plan.y.get(), launch.input(0),
      plan.filters.get());
}

}  // namespace stoker::cuda
