#include "numbers.h"
#include "queues.h"

#include <cublasLt.h>

#include <cstring>

// cuBLASLt's matrix product by its definition. Its opaque structs hold these in their place.
// NOLINTBEGIN(readability-identifier-naming): the names are cuBLASLt's.
namespace simulator {
namespace {

struct MatrixShape {
  bool is_narrow;
  std::int64_t rows, columns, leading;
  std::int32_t batches = 1;
  std::int64_t batch_stride = 0;
};

struct Product {
  cublasOperation_t a = CUBLAS_OP_N, b = CUBLAS_OP_N;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const float* bias = nullptr;
};

/// Column-major, and perhaps read as its transpose.
struct Matrix : MatrixShape {
  Matrix(cublasLtMatrixLayout_t layout, const void* data, cublasOperation_t operation = CUBLAS_OP_N)
      : MatrixShape(*reinterpret_cast<MatrixShape*>(layout)),
        numbers{data, is_narrow},
        down(operation == CUBLAS_OP_T ? leading : 1),
        across(operation == CUBLAS_OP_T ? 1 : leading) {
    if (operation == CUBLAS_OP_T) std::swap(rows, columns);
  }

  std::int64_t at(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return batch * batch_stride + row * down + column * across;
  }

  Numbers numbers;
  std::int64_t down, across;
};

void multiply(const Product& product, const Matrix& a, const Matrix& b, const Matrix& d) {
  for (std::int64_t batch = 0; batch < d.batches; ++batch) {
    const auto values = [&](const Matrix& m) -> Eigen::MatrixXf {
      return Eigen::MatrixXf::NullaryExpr(m.rows, m.columns, [&](auto row, auto column) {
        return m.numbers[m.at(batch, row, column)];
      });
    };
    const Eigen::MatrixXf sums = values(a) * values(b);
    for (std::int64_t i = 0; i < sums.size(); ++i) {
      const auto row = i % d.rows;
      const float total =
          sums(i) + ((product.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0 ? product.bias[row] : 0);
      const bool is_cut = (product.epilogue & CUBLASLT_EPILOGUE_RELU) != 0 && total < 0;
      d.numbers.set(d.at(batch, row, i / d.rows), is_cut ? 0 : total);
    }
  }
}

template <class T>
cublasStatus_t assign(T& attribute, const void* value, std::size_t bytes) {
  if (bytes != sizeof(T)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(static_cast<void*>(&attribute), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

template <class Handle, class T>
cublasStatus_t create(Handle* handle, const T& value) {
  *handle = reinterpret_cast<Handle>(new T(value));
  return CUBLAS_STATUS_SUCCESS;
}

template <class T, class Handle>
cublasStatus_t destroy(Handle handle) {
  delete reinterpret_cast<T*>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace
}  // namespace simulator

using namespace simulator;

const char* cublasLtGetStatusString(cublasStatus_t) { return "the simulator refused it"; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* lightHandle) {
  return create(lightHandle, current_gpu());
}
cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) { return destroy<int>(lightHandle); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* matLayout, cudaDataType type,
                                          std::uint64_t rows, std::uint64_t cols, std::int64_t ld) {
  const MatrixShape shape{type == CUDA_R_16BF, static_cast<std::int64_t>(rows),
                          static_cast<std::int64_t>(cols), ld};
  return ld < shape.rows ? CUBLAS_STATUS_INVALID_VALUE : create(matLayout, shape);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
  return destroy<MatrixShape>(matLayout);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr,
                                                const void* buf, std::size_t sizeInBytes) {
  auto& shape = *reinterpret_cast<MatrixShape*>(matLayout);
  if (attr == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return assign(shape.batches, buf, sizeInBytes);
  return attr == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET
             ? assign(shape.batch_stride, buf, sizeInBytes)
             : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* matmulDesc, cublasComputeType_t,
                                        cudaDataType_t) {
  return create(matmulDesc, Product{});
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
  return destroy<Product>(matmulDesc);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void* buf,
                                              std::size_t sizeInBytes) {
  auto& product = *reinterpret_cast<Product*>(matmulDesc);
  if (attr == CUBLASLT_MATMUL_DESC_TRANSA) return assign(product.a, buf, sizeInBytes);
  if (attr == CUBLASLT_MATMUL_DESC_TRANSB) return assign(product.b, buf, sizeInBytes);
  if (attr == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(product.epilogue, buf, sizeInBytes);
  return attr == CUBLASLT_MATMUL_DESC_BIAS_POINTER ? assign(product.bias, buf, sizeInBytes)
                                                   : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* pref) {
  return create(pref, 0);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
  return destroy<int>(pref);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t,
                                                    cublasLtMatmulPreferenceAttributes_t,
                                                    const void*, std::size_t) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
    cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int* returnAlgoCount) {
  heuristicResultsArray[0] = {.workspaceSize = 1000};
  *returnAlgoCount = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void*, const void* A, cublasLtMatrixLayout_t Adesc,
                              const void* B, cublasLtMatrixLayout_t Bdesc, const void*, const void*,
                              cublasLtMatrixLayout_t, void* D, cublasLtMatrixLayout_t Ddesc,
                              const cublasLtMatmulAlgo_t*, void* workspace,
                              std::size_t workspaceSizeInBytes, cudaStream_t stream) {
  const Product product = *reinterpret_cast<Product*>(computeDesc);
  const Matrix a(Adesc, A, product.a);
  const Matrix b(Bdesc, B, product.b);
  const Matrix d(Ddesc, D);
  const bool agree = a.rows == d.rows && a.columns == b.rows && b.columns == d.columns &&
                     a.batches == d.batches && b.batches == d.batches &&
                     a.is_narrow == b.is_narrow &&
                     *reinterpret_cast<int*>(lightHandle) == current_gpu();
  const auto work = [=] {
    std::memset(workspace, 0xff, workspaceSizeInBytes);
    multiply(product, a, b, d);
  };
  return agree && enqueue(stream, work) == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                       : CUBLAS_STATUS_INVALID_VALUE;
}
// NOLINTEND(readability-identifier-naming)
