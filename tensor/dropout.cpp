#include <stoker/tensor/creation.h>
#include <stoker/tensor/dropout.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/internal/state.h>

namespace stoker {

Tensor generator_state(Random& random) {
  return Tensor::from({static_cast<std::int64_t>(random.bits())}, {});
}

Tensor draw_uniform(const Shape& shape, const Tensor& generator) {
  if (generator.dtype() != DType::Int64 || generator.rank() != 0) {
    fail("a generator is an int64 scalar, and this is {} {}", generator.dtype(), generator.shape());
  }
  const Tensor values = empty(shape, DType::Float32, generator.device());
  detail::evaluate(primitive::Draw{}, {generator}, {values, generator});
  return values;
}

Tensor dropout(const Tensor& x, double probability, const Tensor& generator) {
  if (!(probability >= 0 && probability < 1))
    fail("the dropout is {}, and must be at least 0 and below 1", probability);
  if (probability == 0) return x;
  return x *
         (relu(sign(draw_uniform(x.shape(), generator) - probability)) * (1 / (1 - probability)));
}

}  // namespace stoker
