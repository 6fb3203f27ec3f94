#include "support/support.h"

namespace stoker::test {
namespace {

TEST_CASE("a readback has the values of its own moment") {
  const Tensor counts = zeros({2, 3}, DType::Float32, device());
  const Tensor steps = arange(6, DType::Float32, device()).reshape({2, 3});
  std::vector<Readback> kept;
  for (int i = 0; i < 60; ++i) {
    const Readback readback(counts.transpose().slice(0, 1));
    if (i % 3 == 0) kept.push_back(readback);  // The others leave their memory while it is in use.
    counts += steps;
  }
  for (std::size_t k = 0; k < kept.size(); ++k) {
    const auto i = static_cast<float>(3 * k);
    CHECK(kept[k].get().to_vector() == Floats{i, 4 * i, 2 * i, 5 * i});
    CHECK(kept[k].is_ready());
  }
  CHECK(Readback(zeros({0, 2}, DType::Int8, device())).get().shape() == Shape{0, 2});
}

TEST_CASE("a readback throws the error of the work before it") {
  const Tensor values = ones({3}, DType::Float32, device());
  CHECK_ERROR(Readback(take(values, full({1}, 3, DType::Int64, device()))).get(), "the index 3");
  CHECK(Readback(values).get().to_vector() == Floats{1, 1, 1});
}

}  // namespace
}  // namespace stoker::test
