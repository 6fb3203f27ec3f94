#include "support/support.h"

namespace stoker::test {
namespace {

Tensor rounded(const Tensor& x) { return x.detach().to(DType::BFloat16).to(DType::Float32); }

TEST_CASE("in bf16 a large product and its gradients are those of the rounded operands") {
  Random random(1);
  const Tensor a = normal({1104, 1040}, random, device()).set_requires_grad();
  const Tensor b = normal({8, 1040}, random, device()).transpose().detach().set_requires_grad();
  const Tensor weights = normal({1104, 8}, random, device());
  const Tensor product = [&] {
    const UsePrecision precision(Precision::BFloat16);
    return matmul(a, b);
  }();
  product.backward(weights);
  CHECK(product.dtype() == DType::Float32);
  CHECK(difference(product, matmul(rounded(a), rounded(b))) < 1e-4);
  CHECK(difference(product, matmul(a, b)) > 5e-4);
  CHECK(difference(b.grad(), matmul(rounded(a).transpose(), rounded(weights))) < 1e-4);
}

TEST_CASE("a recorded step follows the precision of each call") {
  Random random(1);
  const Tensor x = normal({2, 16, 9, 9}, random, device());
  const Tensor filters = normal({16, 16, 3, 3}, random, device());
  RecordedStep step([&](const auto& inputs) { return std::vector{conv2d(inputs[0], filters)}; });
  const Tensor exact = step({x})[0];
  {
    const UsePrecision precision(Precision::BFloat16);
    CHECK(difference(step({x})[0], exact) > 1e-4);
    CHECK(difference(step({x})[0], exact) < 1e-2);
  }
  CHECK(step({x})[0].to_vector() == exact.to_vector());
  CHECK(step.statistics().recordings == 2);
}

}  // namespace
}  // namespace stoker::test
