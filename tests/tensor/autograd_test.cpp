#include "support/support.h"

namespace stoker::test {
namespace {

Tensor leaf(const Floats& values) { return Tensor::from(values).to(device()).set_requires_grad(); }

TEST_CASE("gradients add up over uses and over calls, until they are cleared") {
  const Tensor x = leaf({1, 2});
  const Tensor square = x * x;
  sum(square * x + square).backward();
  CHECK(x.grad().to_vector() == Floats{5, 16});
  sum(x).backward();
  CHECK(x.grad().to_vector() == Floats{6, 17});
  x.set_grad({});
  CHECK_FALSE(x.grad().defined());
}

TEST_CASE("two leaves never share a gradient's memory") {
  const Tensor a = leaf({1, 2});
  const Tensor b = leaf({3, 4});
  sum(a + b).backward();
  a.grad() *= 5;
  CHECK(b.grad().to_vector() == Floats{1, 1});
}

TEST_CASE("detach and NoGrad cut the graph") {
  const Tensor x = leaf({3});
  (x * x.detach()).backward();
  CHECK(x.grad().item() == 3);
  const NoGrad no_grad;
  CHECK_FALSE((x * x).requires_grad());
}

TEST_CASE("ties share a gradient, and powers of zero have one") {
  const Tensor x = leaf({2, 2, 0});
  (max(x) + sum(maximum(x, 0)) + sum(pow(x, 0))).backward();
  CHECK(x.grad().to_vector() == Floats{1.5F, 1.5F, 0.5F});
}

TEST_CASE("an operation of your own joins autograd") {
  const Tensor x = leaf({1, -1});
  const Tensor straight_through =
      with_gradient(sign(x.detach()), {x}, [](const Tensor& g) { return std::vector{g}; });
  sum(straight_through * 3).backward();
  CHECK(x.grad().to_vector() == Floats{3, 3});
}

TEST_CASE("what would give a wrong gradient is refused") {
  const Tensor x = leaf({1, 2});
  const Tensor factor = ones({2}, DType::Float32, device());
  const Tensor stale = sum(x * factor);
  const Tensor scaled = with_gradient(
      x.detach(), {x, factor}, [=](const Tensor& g) { return std::vector{g * factor, Tensor()}; });
  factor[0].fill(5);
  CHECK_ERROR(sum(scaled).backward(), "changed in place");
  CHECK_ERROR(stale.backward(), "changed in place");

  const Tensor loss = sum(x * x);
  loss.backward();
  CHECK_ERROR(loss.backward(), "freed by an earlier call");
  CHECK_ERROR(x += 1, "write in place");
  CHECK_ERROR(factor.copy_from(x), "write in place");
  CHECK_ERROR(x.to(DType::Float16), "gradients flow through float32 alone");
  CHECK_ERROR((x * 2).backward(), "reduce it to one element");
  CHECK_ERROR(sum(factor).backward(), "depends on nothing");
}

TEST_CASE("a very long graph is walked and freed without recursion") {
  const Tensor x = Tensor::from({0.0F}).set_requires_grad();
  for (const bool differentiate : {true, false}) {
    Tensor total = x;
    for (int i = 0; i < 50'000; ++i) total = total + x;
    if (differentiate) total.backward();
  }
  CHECK(x.grad().item() == 50'001);
}

}  // namespace
}  // namespace stoker::test
