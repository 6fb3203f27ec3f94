#include "support/support.h"

#include <bit>
#include <cmath>
#include <limits>

namespace stoker::test {
namespace {

template <class To, class Values>
std::vector<To> converted(const Values& values) {
  return Tensor::from(values).to(device()).to(dtype_of<To>).template to_vector<To>();
}

TEST_CASE("every float16 widens as the compiler's own type does") {
  std::vector<Float16> all;
  all.reserve(1 << 16);
  for (int bits = 0; bits < 1 << 16; ++bits) all.push_back({static_cast<std::uint16_t>(bits)});
  const auto wide = converted<float>(all);
  int wrong = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto expected = static_cast<float>(std::bit_cast<_Float16>(all[i]));
    const bool same = std::bit_cast<int>(wide[i]) == std::bit_cast<int>(expected);
    wrong += same || (std::isnan(expected) && std::isnan(wide[i])) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("floats round to float16 as the compiler's own type does") {
  Floats values{0,     -0.0F,    65504,    65519.99F,  65520,
                1e10F, INFINITY, 0x1p-25F, 0x1.8p-24F, 0x1.ffep-15F};
  Random random(1);
  for (int i = 0; i < 100'000; ++i) {
    // Short mantissas, so that many are ties.
    const auto mantissa = static_cast<float>(random.below(1 << 14) - (1 << 13));
    values.push_back(std::ldexp(mantissa, static_cast<int>(random.below(50)) - 42));
  }
  const auto halves = converted<Float16>(values);
  int wrong = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    wrong +=
        halves[i].bits == std::bit_cast<std::uint16_t>(static_cast<_Float16>(values[i])) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("bfloat16 rounds to nearest even, and both halves keep NaN") {
  const auto through = [](DType dtype, const Floats& values) {
    return Tensor::from(values).to(device()).to(dtype).to_vector();
  };
  CHECK(through(DType::BFloat16, {257, 259, 257.01F, -1, std::numeric_limits<float>::max()}) ==
        Floats{256, 260, 258, -1, INFINITY});
  CHECK(std::isnan(through(DType::BFloat16, {NAN})[0]));
  CHECK(std::isnan(through(DType::Float16, {NAN})[0]));
}

TEST_CASE("floats become integers by truncation and saturation") {
  const Floats values{-1.9F, 2.9F, 300, 1e30F, -INFINITY, NAN};
  CHECK(converted<std::uint8_t>(values) == std::vector<std::uint8_t>{0, 2, 255, 255, 0, 0});
  CHECK(converted<std::int64_t>(values) == Integers{-1, 2, 300, INT64_MAX, INT64_MIN, 0});
  CHECK(converted<bool>(Floats{0, 0.5F, -2}) == std::vector{false, true, true});
}

TEST_CASE("large integers and float64 stay exact") {
  const std::int64_t large = (std::int64_t{1} << 60) + 1;
  const Tensor a = Tensor::from(Integers{large, large - 1}).to(device());
  CHECK(a.clone().to_vector<std::int64_t>() == Integers{large, large - 1});
  CHECK(equal(a, a[0]).to_vector<bool>() == std::vector{true, false});
  CHECK(equal(a, large).to_vector<bool>() == std::vector{true, false});
  CHECK(full({1}, 0.1, DType::Float64, device()).item<double>() == 0.1);
  CHECK(full({1}, 16'777'217, DType::Int32, device()).item<std::int32_t>() == 16'777'217);
  CHECK(equal(full({}, 0.1, DType::Float32, device()), 0.1).item<bool>());
}

}  // namespace
}  // namespace stoker::test
