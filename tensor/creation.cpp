#include <stoker/tensor/creation.h>
#include <stoker/tensor/internal/recorder.h>
#include <stoker/tensor/internal/state.h>

#include <cmath>
#include <numbers>
#include <numeric>

namespace stoker {

using namespace detail;

namespace {

template <class Draw>
Tensor draw_each(const Shape& shape, Device device, const Draw& draw) {
  Recorder::refuse_if_recording("draw random numbers");
  return upload_values(Layout::contiguous(DType::Float32, shape), device, [&](void* data) {
    std::generate_n(static_cast<float*>(data), shape.count(),
                    [&] { return static_cast<float>(draw()); });
  });
}

}  // namespace

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

Tensor empty(const Shape& shape, DType dtype, Device device) {
  return allocate(Layout::contiguous(dtype, shape), device);
}

Tensor full(const Shape& shape, double value, DType dtype, Device device) {
  return empty(shape, dtype, device).fill(value);
}

Tensor zeros(const Shape& shape, DType dtype, Device device) {
  return full(shape, 0, dtype, device);
}

Tensor ones(const Shape& shape, DType dtype, Device device) {
  return full(shape, 1, dtype, device);
}

Tensor zeros_like(const Tensor& model) {
  return allocate_like(model.layout(), model.dtype(), model.device()).fill(0);
}

Tensor arange(std::int64_t count, DType dtype, Device device) {
  const auto write = [&](void* data) {
    auto* values = static_cast<std::int64_t*>(data);
    std::iota(values, values + count, std::int64_t{0});
  };
  return upload_values(Layout::contiguous(DType::Int64, {count}), device, write).to(dtype);
}

Tensor uniform(const Shape& shape, float low, float high, Random& random, Device device) {
  return draw_each(shape, device, [&] { return low + (high - low) * random.uniform(); });
}

Tensor normal(const Shape& shape, Random& random, Device device) {
  return draw_each(shape, device, [&] { return random.normal(); });
}

}  // namespace stoker
