#include <stoker/device/cuda/context.h>
#include <stoker/device/cuda/matmul.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/internal/plan_cache.h>
#include <stoker/device/kernels/matrix.h>

#include <cublasLt.h>

#include <algorithm>

namespace stoker::cuda {
namespace {

void check(cublasStatus_t status, const char* what) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    fail("cuBLASLt: {} failed: {}", what, cublasLtGetStatusString(status));
  }
}

using MatrixLayout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

/// cuBLAS is column-major, so it sees each matrix transposed, and computes C' = B' A'.
MatrixLayout describe(const Layout& layout) {
  const kernels::Matrices matrices(layout);
  const auto rows = layout.shape[matrices.transposed ? 1 : 2];
  const auto columns = layout.shape[matrices.transposed ? 2 : 1];
  if (std::ranges::max(layout.shape) > INT32_MAX) {
    fail("matmul: each size of the matrices {} must be under 2^31 on a GPU", layout.shape);
  }
  const auto batches = static_cast<std::int32_t>(layout.shape[0]);
  const auto type = layout.dtype == DType::BFloat16 ? CUDA_R_16BF : CUDA_R_32F;
  cublasLtMatrixLayout_t raw = nullptr;
  check(cublasLtMatrixLayoutCreate(&raw, type, rows, columns, matrices.leading),
        "describing a matrix");
  MatrixLayout result(raw);
  const auto set = [&](cublasLtMatrixLayoutAttribute_t name, const auto& value) {
    check(cublasLtMatrixLayoutSetAttribute(raw, name, &value, sizeof(value)), "describing a batch");
  };
  if (batches > 1) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batches);
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrices.batch_stride);
  }
  return result;
}

cublasLtEpilogue_t epilogue_of(bool bias, bool relu) {
  if (bias) return relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
  return relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
}

cublasOperation_t operation_of(const Layout& layout) {
  return kernels::Matrices(layout).transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/// What every matrix of the operands, in every batch, is aligned to.
std::uint32_t common_alignment(const Launch& launch) {
  auto alignment = std::min(alignment_of(launch.output(0)), alignment_of(launch.input(2)));
  const auto limit_to = [&](const std::byte* first, const Layout& layout) {
    const auto step = layout.shape[0] > 1 ? layout.strides[0] * size_of(layout.dtype) : 0;
    alignment = std::min({alignment, alignment_of(first), alignment_of(first + step)});
  };
  limit_to(launch.input<std::byte>(0), launch.input_layout(0));
  limit_to(launch.input<std::byte>(1), launch.input_layout(1));
  limit_to(launch.output<std::byte>(0), launch.output_layout(0));
  return std::min(alignment, 16U);
}

class Plan {
 public:
  Plan(cublasLtHandle_t handle, const primitive::MatMul& op, const Launch& launch)
      : handle_(handle),
        a_(describe(launch.input_layout(0))),
        b_(describe(launch.input_layout(1))),
        c_(describe(launch.output_layout(0))) {
    cublasLtMatmulDesc_t raw = nullptr;
    const auto compute = op.precision == Precision::TensorFloat32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                  : CUBLAS_COMPUTE_32F;
    check(cublasLtMatmulDescCreate(&raw, compute, CUDA_R_32F), "describing a product");
    product_.reset(raw);
    set(CUBLASLT_MATMUL_DESC_TRANSA, operation_of(launch.input_layout(1)));
    set(CUBLASLT_MATMUL_DESC_TRANSB, operation_of(launch.input_layout(0)));
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(launch.input_count() > 2, op.relu));
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, launch.input(2));
    choose_algorithm(common_alignment(launch));
  }

  void run(const Launch& launch) const {
    const float one = 1;
    const float zero = 0;
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, launch.input(2));
    check(cublasLtMatmul(handle_, product_.get(), &one, launch.input<void>(1), b_.get(),
                         launch.input<void>(0), a_.get(), &zero, launch.output(0), c_.get(),
                         launch.output(0), c_.get(), &choice_.algo,
                         launch.scratch<std::byte>(choice_.workspaceSize), choice_.workspaceSize,
                         launch.stream),
          "a matrix product");
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t name, const T& value) const {
    check(cublasLtMatmulDescSetAttribute(product_.get(), name, static_cast<const void*>(&value),
                                         sizeof(T)),
          "describing a product");
  }

  /// By heuristic and never by timing, so that each run takes the same one.
  void choose_algorithm(std::uint32_t alignment) {
    cublasLtMatmulPreference_t raw = nullptr;
    check(cublasLtMatmulPreferenceCreate(&raw), "stating preferences");
    const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference(raw);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t name, const auto& value) {
      check(cublasLtMatmulPreferenceSetAttribute(raw, name, &value, sizeof(value)),
            "stating preferences");
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{32} << 20);
    for (const auto name :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
      prefer(name, alignment);
    }
    int found = 0;
    check(cublasLtMatmulAlgoGetHeuristic(handle_, product_.get(), b_.get(), a_.get(), c_.get(),
                                         c_.get(), raw, 1, &choice_, &found),
          "choosing an algorithm");
    check(found == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : choice_.state, "choosing an algorithm");
  }

  cublasLtHandle_t handle_;
  MatrixLayout a_, b_, c_;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> product_;
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace

class MatMulPlans {
 public:
  MatMulPlans() {
    cublasLtHandle_t handle = nullptr;
    check(cublasLtCreate(&handle), "starting");
    handle_.reset(handle);
  }

  std::shared_ptr<Plan> get(const primitive::MatMul& op, const Launch& launch) {
    // The heuristic looks at the bias's own address.
    std::vector<std::int64_t> key{op.relu, launch.input_count(), static_cast<int>(op.precision),
                                  common_alignment(launch), alignment_of(launch.input(2))};
    for (const Layout& layout : {launch.input_layout(0), launch.input_layout(1)}) {
      key.insert(key.end(), layout.shape.begin(), layout.shape.end());
      key.insert(key.end(), layout.strides.begin(), layout.strides.end());
    }
    return plans_.get(key, handle_.get(), op, launch);
  }

 private:
  Owned<cublasLtHandle_t, cublasLtDestroy> handle_;
  PlanCache<std::vector<std::int64_t>, Plan> plans_;
};

void multiply_with_cublas(const primitive::MatMul& op, const Launch& launch) {
  if (op.precision == Precision::BFloat16 && launch.input_layout(0).dtype == DType::Float32) {
    std::vector inputs{launch.repacked(0, DType::BFloat16), launch.repacked(1, DType::BFloat16)};
    const auto at_start = [](const float* data, const Shape& shape) {
      return Launch::Array{data, Layout::contiguous(DType::Float32, shape)};
    };
    if (launch.input_count() > 2)
      inputs.push_back(at_start(launch.input(2), launch.input_shape(2)));
    return launch.run_part(op, inputs, at_start(launch.output(0), launch.output_shape(0)));
  }
  auto& plans = launch.context.matmul_plans;
  if (!plans) plans = std::make_shared<MatMulPlans>();
  plans->get(op, launch)->run(launch);
}

}  // namespace stoker::cuda
