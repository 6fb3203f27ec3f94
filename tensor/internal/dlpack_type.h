#pragma once

#include <stoker/device/dtype.h>

#include <dlpack/dlpack.h>

namespace stoker::detail {

inline DLDataType dlpack_type(DType dtype) {
  constexpr int bool_code = 6;  // kDLBool, which headers before 0.8 lack.
  const int code = visit_dtype(dtype, [&]<class T>(T) -> int {
    if (dtype == DType::Bool) return bool_code;
    if (is_floating(dtype)) return dtype == DType::BFloat16 ? kDLBfloat : kDLFloat;
    return std::is_signed_v<T> ? kDLInt : kDLUInt;
  });
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

}  // namespace stoker::detail
