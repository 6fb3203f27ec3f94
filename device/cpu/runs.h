#pragma once

#include <stoker/device/kernels/convert.h>
#include <stoker/device/kernels/strided.h>

#include <algorithm>
#include <cstdint>

namespace stoker::cpu {

/// Element-wise kernels work on this many elements at a time, which stay in the first-level cache.
inline constexpr std::int64_t chunk_elements = 512;

/// Splits `count` positions from `first` into evenly strided runs, and calls
/// `visit(offset in the tensor, positions before the run, length)`.
template <class Visit>
void for_each_run(const kernels::Strided& strided, std::int64_t first, std::int64_t count,
                  const Visit& visit) {
  if (count == 0) return;
  const auto run = strided.run_length();
  std::int64_t length = run - first % run;
  for (std::int64_t done = 0; done < count; done += length, length = run) {
    visit(strided.offset(first + done), done, std::min(length, count - done));
  }
}

template <class To, class From>
void convert_run(To* __restrict to, std::int64_t to_stride, const From* __restrict from,
                 std::int64_t from_stride, std::int64_t count) {
  if (to_stride == 1 && from_stride == 1) {
    for (std::int64_t i = 0; i < count; ++i) to[i] = kernels::convert<To>(from[i]);
  } else if (to_stride == 1 && from_stride == 0) {
    std::fill_n(to, count, kernels::convert<To>(*from));
  } else {
    for (std::int64_t i = 0; i < count; ++i) {
      to[i * to_stride] = kernels::convert<To>(from[i * from_stride]);
    }
  }
}

/// Reads `count` positions from `first` into a plain array.
template <class T, class Stored>
void load_runs(const Stored* data, const kernels::Strided& strided, std::int64_t first,
               std::int64_t count, T* values) {
  for_each_run(strided, first, count, [&](auto offset, auto done, auto length) {
    convert_run(values + done, 1, data + offset, strided.run_stride(), length);
  });
}

template <class T>
void load_runs(const void* data, DType dtype, const kernels::Strided& strided, std::int64_t first,
               std::int64_t count, T* values) {
  visit_dtype(dtype, [&]<class Stored>(Stored) {
    load_runs(static_cast<const Stored*>(data), strided, first, count, values);
  });
}

template <class T, class Stored>
void store_runs(Stored* data, const kernels::Strided& strided, std::int64_t first,
                std::int64_t count, const T* values) {
  for_each_run(strided, first, count, [&](auto offset, auto done, auto length) {
    convert_run(data + offset, strided.run_stride(), values + done, 1, length);
  });
}

}  // namespace stoker::cpu
