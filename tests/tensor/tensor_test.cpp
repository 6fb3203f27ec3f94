#include <stoker/tensor/eigen.h>

#include "support/support.h"

#include <cmath>
#include <set>

namespace stoker::test {
namespace {

Tensor counting(const Shape& shape) {
  return arange(shape.count(), DType::Float32, device()).reshape(shape);
}

TEST_CASE("views share memory, and clones do not") {
  const Tensor base = counting({2, 3});
  const Tensor copy = base.clone();
  base.transpose()[2].fill(9);
  base.slice(1, 0, 1) += 10;
  CHECK(base.to_vector() == Floats{10, 1, 9, 13, 4, 9});
  CHECK(copy.to_vector() == Floats{0, 1, 2, 3, 4, 5});
}

TEST_CASE("slices follow Python") {
  const Tensor x = counting({7});
  CHECK(x.slice(0, -3).to_vector() == Floats{4, 5, 6});
  CHECK(x.slice(0, 1, 100, 3).to_vector() == Floats{1, 4});
  CHECK(x.slice(0, 5, 2).shape() == Shape{0});
  CHECK(x.slice(0, 2, 7, INT64_MAX).to_vector() == Floats{2});
  CHECK(x[-1].item() == 6);
}

TEST_CASE("a reshape of any view keeps its elements in order") {
  Random random(1);
  int views = 0;
  for (int trial = 0; trial < 300; ++trial) {
    Tensor x = counting({4, 6, 2, 3});
    x = x.transpose(static_cast<int>(random.below(4)), static_cast<int>(random.below(4)));
    x = x.slice(static_cast<int>(random.below(4)), random.below(2), 6, 1 + random.below(2));
    Shape shape;
    for (auto left = x.count(); left > 1 && shape.rank() < 5; left /= shape.back()) {
      auto size = 1 + random.below(left);
      while (left % size != 0) ++size;
      shape.push_back(size);
    }
    shape.push_back(-1);
    const Tensor reshaped = x.reshape(shape);
    REQUIRE(reshaped.to_vector() == x.to_vector());
    views += reshaped.is_contiguous() ? 0 : 1;
  }
  CHECK(views > 10);  // So that strided views were among them, and not copies alone.
}

TEST_CASE("a copy between overlapping views reads before it writes") {
  const Tensor x = counting({2000});
  x.slice(0, 1).copy_from(x.slice(0, 0, -1));
  CHECK(difference(x.slice(0, 1), counting({1999})) == 0);
  const Tensor square = counting({2, 2});
  CHECK(square.copy_from(square.transpose()).to_vector() == Floats{0, 2, 1, 3});
}

TEST_CASE("results keep channels last, also across devices") {
  const Tensor images = counting({2, 4, 5, 3}).permute({0, 3, 1, 2});
  CHECK((relu(images) + counting({3, 1, 1})).strides() == images.strides());
  CHECK(images.to(Device()).strides() == images.strides());
}

TEST_CASE("NaN is never lost") {
  const Tensor x = Tensor::from({1.0F, NAN, 3.0F, 2.0F}).to(device());
  for (const auto& y : {max(x), min(x), relu(x)[1], maximum(x, 0)[1], minimum(9, x)[1],
                        clamp(x, 0, 1)[1], max_pool2d(x.reshape({1, 1, 2, 2}), 2)}) {
    CHECK(std::isnan(y.item()));
  }
  CHECK(argmax(x).item<std::int64_t>() == 1);

  const Tensor wide = counting({40, 40});
  wide[7][21].fill(NAN);
  CHECK(std::isnan(max(wide, {0})[21].item()));
  CHECK(std::isnan(max(wide, {1})[7].item()));
  CHECK(argmax(wide, 0)[21].item<std::int64_t>() == 7);
  CHECK(argmax(wide, 1)[7].item<std::int64_t>() == 21);
}

TEST_CASE("NaN survives a relu that is fused into a product of any size") {
  RecordedStep step([](const auto& x) {
    return std::vector{relu(linear(x[0], x[1], x[1].select(1, 0).clone()))};
  });
  for (const std::int64_t width : {8, 4096}) {
    const Tensor x = ones({64, width}, DType::Float32, device());
    x[0][1].fill(NAN);
    CHECK(std::isnan(step({x, ones({64, width}, DType::Float32, device())})[0][0][3].item()));
  }
}

TEST_CASE("exp and log are right at the bottom of their range") {
  const Tensor x = Tensor::from({-INFINITY, -200.0F, 0.0F}).to(device());
  CHECK(softmax(x).to_vector() == Floats{0, 0, 1});
  CHECK(log(full({}, 0x1p-140, DType::Float32, device())).item() ==
        doctest::Approx(-140 * std::log(2)));
}

TEST_CASE("an outlier in any row leaves batch norm's variance accurate") {
  Random random(1);
  for (const std::int64_t row : {0, 17'073, 99'999}) {
    const Tensor x = normal({100'000, 1}, random, device());
    x[row].fill(3000);
    const auto one = [] { return ones({1}, DType::Float32, device()); };
    const BatchNormWeights weights{one(), one(), one(), one()};
    batch_norm(x, weights, {.momentum = 1});
    CHECK(weights.running_variance.item() == doctest::Approx(variance(x).item()).epsilon(1e-4));
  }
}

TEST_CASE("a long sum keeps its digits") {
  CHECK(sum(full({}, 0.1, DType::Float32, device()).expand({20'000'000})).item() ==
        doctest::Approx(2e6).epsilon(1e-6));
  CHECK(mean(full({3'000'000}, 0.1, DType::Float32, device())).item() ==
        doctest::Approx(0.1).epsilon(1e-6));
}

TEST_CASE("errors name the operation and the values") {
  const Tensor x = counting({2, 3});
  const auto finished = [](const Tensor& result) { return result.to_vector(); };
  CHECK_ERROR(x + counting({4}), "add: the shapes [2, 3] and [4] do not broadcast");
  CHECK_ERROR(matmul(x, x), "matmul: the shapes [2, 3] and [2, 3]");
  CHECK_ERROR(x.reshape({4, -1}), "cannot become [4, -1]");
  CHECK_ERROR(x.reshape({-1, -1}), "negative");
  CHECK_ERROR(x.permute({0, 0}), "permute: [0, 0]");
  CHECK_ERROR(x[2], "the index 2 is outside axis 0");
  CHECK_ERROR(sum(x, {2}), "sum: the shape [2, 3] has no axis 2");
  CHECK_ERROR(sum(x, {1, -1}), "repeats an axis");
  CHECK_ERROR(max(x.slice(0, 0, 0)), "no elements");
  CHECK_ERROR(x.to(DType::UInt8) * 2, "multiply: a tensor is uint8 and must be float32");
  CHECK_ERROR(x.item(), "has 6 elements");
  CHECK_ERROR(x.expand({4, 2, 3}).fill(0), "broadcast view");
  CHECK_ERROR(x[0].copy_from(x), "does not broadcast");
  CHECK_ERROR(concatenate({x, counting({2, 4})}), "does not join");
  CHECK_ERROR(finished(take(x, full({1}, 2, DType::Int64, device()))), "the index 2 is outside");
  CHECK_ERROR(conv2d(counting({1, 2, 5, 5}), counting({4, 3, 3, 3})), "the filters [4, 3, 3, 3]");
  CHECK_ERROR(conv2d(counting({1, 1, 2, 2}), counting({1, 1, 3, 3})), "does not fit");
  CHECK_ERROR(conv2d(counting({1, 1, 2, 2}), counting({1, 1, 1, 1}), {.stride = 1 << 30}),
              "stride 1073741824");
  CHECK_ERROR(max_pool2d(x, 2), "must be N x C x H x W");
  CHECK_ERROR(Tensor::from({1.0F, 2.0F}, {3}), "2 values do not fill the shape [3]");
  CHECK_ERROR(Tensor().shape(), "undefined");
  CHECK_ERROR(empty({1LL << 40, 1LL << 40}), "more elements than any memory");
  CHECK_ERROR(Shape({1, 1, 1, 1, 1, 1, 1, 1, 1}), "at most 8 axes");
}

TEST_CASE("too much memory is an error that the device survives") {
  CHECK_ERROR(empty({1LL << 45}, DType::UInt8, device()), "out of memory on");
  CHECK(sum(counting({4})).item() == 6);
}

TEST_CASE("printing") {
  CHECK(to_string(Tensor::from({1.0F, -2.5F, 30.0F, 4.0F}, {2, 2})) ==
        "tensor([[   1, -2.5],\n"
        "        [  30,    4]], float32 [2, 2] on cpu)");
  CHECK(to_string(arange(2000)) ==
        "tensor([   0,    1,    2, ..., 1997, 1998, 1999], int64 [2000] on cpu)");
  CHECK(to_string(ones({}, DType::Bool)) == "tensor(true, bool [] on cpu)");
  CHECK(to_string(zeros({0, 3})) == "tensor([], float32 [0, 3] on cpu)");
}

TEST_CASE("Eigen maps see and change a tensor's own memory") {
  const Tensor x = arange(12, DType::Float32).reshape({3, 4});
  const Tensor part = x.slice(1, 1, 4, 2).transpose();
  CHECK(as_eigen(part)(1, 2) == 11);
  as_eigen(part).row(0).setZero();
  CHECK(x.select(1, 1).to_vector() == Floats{0, 0, 0});
  CHECK(difference(from_eigen(as_eigen(x) * as_eigen(x).transpose()), matmul(x, x.transpose())) ==
        0);
  CHECK_ERROR(as_eigen<double>(x), "must be float64");
}

TEST_CASE("random tensors follow their seed and their distribution") {
  Random first(7);
  Random second(7);
  const Tensor x = normal({100'000}, first, device());
  CHECK(difference(x, normal({100'000}, second)) == 0);
  CHECK(std::abs(mean(x).item()) < 0.01);
  CHECK(variance(x).item() == doctest::Approx(1).epsilon(0.01));
  CHECK(mean(uniform({100'000}, 2, 4, first)).item() == doctest::Approx(3).epsilon(0.002));
  std::set<std::uint64_t> streams;
  for (int seed = 0; seed < 30; ++seed) {
    streams.insert(Random(seed).bits());
    for (int key = 0; key < 30; ++key) streams.insert(Random(seed).fork(key).bits());
  }
  CHECK(streams.size() == 30 * 31);
}

}  // namespace
}  // namespace stoker::test
