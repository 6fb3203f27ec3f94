#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/internal/index_errors.h>
#include <stoker/device/kernels/crops.h>

#include <cstring>
#include <span>

namespace stoker::cpu {
namespace {

std::span<const std::int64_t> checked_indices(const Call& call, std::int64_t size,
                                              std::int64_t least = 0) {
  const std::span indices(call.input<std::int64_t>(1), call.input_shape(1)[0]);
  for (const auto index : indices) {
    if (index < least || index >= size) refuse_index(index, size);
  }
  return indices;
}

}  // namespace

template <>
void run(const primitive::Gather& /*op*/, const Call& call) {
  const Shape& shape = call.input_shape(0);
  const auto indices = checked_indices(call, shape[1]);
  const auto count = std::ssize(indices);
  const auto bytes = shape[2] * size_of(call.input_layout(0).dtype);
  parallel_ranges(shape[0] * count, rows_per_task(shape[2]), [&](auto begin, auto end) {
    for (auto i = begin; i < end; ++i) {
      const auto source = i / count * shape[1] + indices[i % count];
      std::memcpy(call.output<std::byte>(0) + i * bytes, call.input<std::byte>(0) + source * bytes,
                  bytes);
    }
  });
}

template <>
void run(const primitive::ScatterAdd& /*op*/, const Call& call) {
  const Shape& shape = call.output_shape(0);
  const auto indices = checked_indices(call, shape[1]);
  const auto width = shape[2];
  parallel_ranges(shape[0], rows_per_task(shape[1] * width), [&](auto begin, auto end) {
    for (auto outer = begin; outer < end; ++outer) {
      float* dx = call.output(0) + outer * shape[1] * width;
      const float* dy = call.input(0) + outer * std::ssize(indices) * width;
      std::fill_n(dx, shape[1] * width, 0.0F);
      for (const auto index : indices) {
        for (std::int64_t i = 0; i < width; ++i) dx[index * width + i] += dy[i];
        dy += width;
      }
    }
  });
}

template <>
void run(const primitive::PutRows& /*op*/, const Call& call) {
  const auto bytes = call.input_shape(0)[1] * size_of(call.input_layout(0).dtype);
  const auto* row = call.input<std::byte>(0);
  for (const auto index : checked_indices(call, call.output_shape(0)[0], -1)) {
    if (index >= 0) std::memcpy(call.output<std::byte>(0) + index * bytes, row, bytes);
    row += bytes;
  }
}

template <>
void run(const primitive::GatherCrops& op, const Call& call) {
  const auto indices = checked_indices(call, call.input_shape(0)[0]);
  visit_dtype(call.input_layout(0).dtype, [&]<class T>(T) {
    const kernels::Crops<T> crops(op, call);
    parallel_for(call.output_layout(0).count() / crops.size(), [&](std::int64_t crop) {
      const auto index = indices[crops.sample_of(crop)];
      for (int element = 0; element < crops.size(); ++element) crops.copy(crop, element, index);
    });
  });
}

}  // namespace stoker::cpu
