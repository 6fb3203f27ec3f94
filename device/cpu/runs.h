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
  const int outer = std::max(strided.sizes.rank() - 2, 0);
  const auto runs = strided.sizes.rank() > 1 ? strided.sizes[outer] : 1;
  // Runs along the next axis out are a stride apart, which spares them the divisions.
  for (std::int64_t done = 0; done < count;) {
    auto skipped = (first + done) % run;
    auto offset = strided.offset(first + done - skipped);
    for (auto i = (first + done) / run % runs; i < runs && done < count; ++i) {
      const auto length = std::min(run - skipped, count - done);
      visit(offset + skipped * strided.run_stride(), done, length);
      done += length;
      offset += strided.strides[outer];
      skipped = 0;
    }
  }
}

template <class To, class From>
void convert_run(To* __restrict to, std::int64_t to_stride, const From* __restrict from,
                 std::int64_t from_stride, std::int64_t count) {
  if (count >= 8 && to_stride == 1 && from_stride == 1) {
    for (std::int64_t i = 0; i < count; ++i) {
      if constexpr (std::is_class_v<To>) {
        to[i].bits = kernels::convert<To>(from[i]).bits;  // GCC vectorises no copy of a struct.
      } else {
        to[i] = kernels::convert<To>(from[i]);
      }
    }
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
