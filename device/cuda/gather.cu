#include <stoker/device/cuda/grid.cuh>
#include <stoker/device/kernels/crops.h>

namespace stoker::cuda {
namespace {

/// Indices into the middle axis of [A, size, width].
struct Indices {
  const std::int64_t* values;
  std::int64_t count;
  std::int64_t size;
  std::int64_t width;
  BadIndex* bad;

  Indices(const Launch& launch, const Shape& whole)
      : values(launch.input<std::int64_t>(1)),
        count(launch.input_shape(1)[0]),
        size(whole[1]),
        width(whole[2]),
        bad(launch.bad_index()) {}

  /// Reports an index out of range, and gives -1 for it.
  __device__ std::int64_t operator[](std::int64_t k) const {
    const auto index = values[k];
    if (index >= 0 && index < size) return index;
    *bad = {index, size, BadIndex::Kind::Index};
    return -1;
  }
};

template <class T>
void gather(const Launch& launch) {
  const Indices indices(launch, launch.input_shape(0));
  const T* x = launch.input<T>(0);
  T* y = launch.output<T>(0);
  for_each(launch, launch.output_layout(0).count(), [=] __device__(std::int64_t i) {
    const auto row = i / indices.width;
    const auto index = indices[row % indices.count];
    const auto source = row / indices.count * indices.size + index;
    y[i] = index < 0 ? T{} : x[source * indices.width + i % indices.width];
  });
}

template <class T>
void put_rows(const Launch& launch) {
  const Indices indices(launch, launch.output_shape(0).batched(1));
  const T* rows = launch.input<T>(0);
  T* target = launch.output<T>(0);
  for_each(launch, launch.input_layout(0).count(), [=] __device__(std::int64_t i) {
    const auto row = i / indices.width;
    const auto index = indices.values[row] == -1 ? -1 : indices[row];
    if (index >= 0) target[index * indices.width + i % indices.width] = rows[i];
  });
}

template <class T>
void gather_crops(const primitive::GatherCrops& op, const Launch& launch) {
  const Indices indices(launch, {1, launch.input_shape(0)[0], 1});
  const kernels::Crops<T> crops(op, launch);
  for_each(launch, launch.output_layout(0).count(), [=] __device__(std::int64_t i) {
    const auto crop = i / crops.size();
    const auto index = indices[crops.sample_of(crop)];
    if (index >= 0) crops.copy(crop, static_cast<int>(i - crop * crops.size()), index);
  });
}

/// A thread owns a column and adds to it in index order, which atomics would not.
void scatter_add(const Launch& launch) {
  const Shape& shape = launch.output_shape(0);
  const Indices indices(launch, shape);
  const float* dy = launch.input(0);
  float* dx = launch.output(0);
  for_each(launch, shape.count(), [=] __device__(std::int64_t i) { dx[i] = 0; });
  for_each(launch, shape[0] * shape[2], [=] __device__(std::int64_t i) {
    const auto outer = i / indices.width;
    const auto column = i % indices.width;
    for (std::int64_t k = 0; k < indices.count; ++k) {
      const auto index = indices[k];
      if (index < 0) continue;
      dx[(outer * indices.size + index) * indices.width + column] +=
          dy[(outer * indices.count + k) * indices.width + column];
    }
  });
}

}  // namespace

template <>
void run(const primitive::Gather& /*op*/, const Launch& launch) {
  visit_word(launch.input_layout(0).dtype, [&]<class T>(T) { gather<T>(launch); });
}

template <>
void run(const primitive::ScatterAdd& /*op*/, const Launch& launch) {
  scatter_add(launch);
}

template <>
void run(const primitive::PutRows& /*op*/, const Launch& launch) {
  visit_word(launch.input_layout(0).dtype, [&]<class T>(T) { put_rows<T>(launch); });
}

template <>
void run(const primitive::GatherCrops& op, const Launch& launch) {
  visit_dtype(launch.input_layout(0).dtype, [&]<class T>(T) { gather_crops<T>(op, launch); });
}

}  // namespace stoker::cuda
