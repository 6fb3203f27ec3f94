#pragma once

#include <stoker/tensor/creation.h>
#include <stoker/tensor/tensor.h>

#include <Eigen/Core>

/// Tensors as Eigen matrices. This header is opt-in: a program that includes it needs Eigen.
namespace stoker {

template <class T>
using EigenMap = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>,
                            Eigen::Unaligned, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

/// The memory of a CPU matrix, or of a vector as one column, with any strides and no copy.
/// The tensor must outlive the map.
template <class T = float>
EigenMap<T> as_eigen(const Tensor& tensor) {
  if (tensor.rank() != 1 && tensor.rank() != 2) {
    throw Error("as_eigen: the shape " + to_string(tensor.shape()) + " must have one or two axes");
  }
  const Tensor matrix = tensor.rank() == 1 ? tensor.unsqueeze(1) : tensor;
  T* first = matrix.slice(0, 0, 1).slice(1, 0, 1).data<T>().data();
  return {first, matrix.size(0), matrix.size(1), {matrix.strides()[0], matrix.strides()[1]}};
}

/// A copy of an Eigen matrix, array or expression, as rows x columns.
template <class Derived>
Tensor from_eigen(const Eigen::DenseBase<Derived>& values) {
  using T = Derived::Scalar;
  Tensor tensor = empty({values.rows(), values.cols()}, dtype_of<T>);
  as_eigen<T>(tensor) = values.derived().matrix();
  return tensor;
}

}  // namespace stoker
