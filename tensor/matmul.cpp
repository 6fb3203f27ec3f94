#include <stoker/device/kernels/matrix.h>
#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/internal/broadcast.h>
#include <stoker/tensor/matmul.h>
#include <stoker/tensor/precision.h>

namespace stoker {

using namespace detail;

namespace {

/// [B, M, K] times [B, K, N], unseen by autograd.
Tensor product(const Tensor& a, const Tensor& b) {
  Tensor c = empty({a.size(0), a.size(1), b.size(2)}, DType::Float32, a.device());
  if (a.size(2) == 0) return c.fill(0);
  const auto readable = [](const Tensor& x) {
    return kernels::Matrices::accepts(x.layout()) ? x : x.detach().contiguous();
  };
  evaluate(primitive::MatMul{.precision = current_precision()}, {readable(a), readable(b)}, {c});
  return c;
}

/// The product in the memory order of `model`, so that a gradient lies as its weight does.
Tensor product_like(const Tensor& model, const Tensor& a, const Tensor& b) {
  if (!model.requires_grad()) return {};
  if (!kernels::Matrices(model.layout()).transposed) return product(a, b);
  return product(b.transpose(), a.transpose()).transpose();
}

Tensor batched_product(const Tensor& a, const Tensor& b) {
  return with_gradient(
      product(a, b), {a, b}, [=, precision = current_precision()](const Tensor& g) {
        const UsePrecision as_forward(precision);
        return std::vector{product_like(a, g, b.transpose()), product_like(b, a.transpose(), g)};
      });
}

Shape with_matrix(Shape batch, std::int64_t rows, std::int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  require_dtype("matmul", a);
  require_dtype("matmul", b);
  if (a.rank() == 0 || b.rank() == 0 || a.size(-1) != b.size(b.rank() == 1 ? 0 : -2)) {
    fail("matmul: the shapes {} and {} do not multiply; their inner sizes must agree", a.shape(),
         b.shape());
  }
  if (b.rank() == 1) return matmul(a, b.unsqueeze(1)).squeeze(-1);
  if (a.rank() == 1) return matmul(a.unsqueeze(0), b).squeeze(-2);

  const Shape batch =
      broadcast_shapes("matmul", a.shape().part(0, a.rank() - 2), b.shape().part(0, b.rank() - 2));
  const Shape shape = with_matrix(batch, a.size(-2), b.size(-1));
  if (b.rank() == 2) {  // One tall product, which is quicker than many short ones.
    const Tensor rows = a.reshape({1, batch.count() * a.size(-2), a.size(-1)});
    return batched_product(rows, b.unsqueeze(0)).reshape(shape);
  }
  const auto matrices = [&](const Tensor& x) {
    return x.expand(with_matrix(batch, x.size(-2), x.size(-1)))
        .reshape({batch.count(), x.size(-2), x.size(-1)});
  };
  const Tensor left = matrices(a);
  return batched_product(left, matrices(b)).reshape(shape);
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  if (weight.rank() != 2 || x.rank() == 0 || x.size(-1) != weight.size(1)) {
    fail("linear: the input {} does not end in the width that the weight {} takes", x.shape(),
         weight.shape());
  }
  const Tensor y = matmul(x, weight.transpose());
  return bias.defined() ? y + bias : y;
}

}  // namespace stoker
