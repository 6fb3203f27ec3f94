#pragma once

#include <stoker/device/half.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace stoker {

/// Arithmetic is float32. The other types are there to hold, compare and convert.
enum class DType : std::uint8_t {
  Bool,
  UInt8,
  Int8,
  UInt16,
  Int16,
  UInt32,
  Int32,
  Int64,
  Float16,
  BFloat16,
  Float32,
  Float64,
};

inline constexpr int dtype_count = static_cast<int>(DType::Float64) + 1;

/// Calls `visitor` with a zero of the C++ type that `dtype` stands for.
template <class Visitor>
constexpr decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  // clang-format off
  switch (dtype) {
    case DType::Bool: return visitor(bool{});
    case DType::UInt8: return visitor(std::uint8_t{});
    case DType::Int8: return visitor(std::int8_t{});
    case DType::UInt16: return visitor(std::uint16_t{});
    case DType::Int16: return visitor(std::int16_t{});
    case DType::UInt32: return visitor(std::uint32_t{});
    case DType::Int32: return visitor(std::int32_t{});
    case DType::Int64: return visitor(std::int64_t{});
    case DType::Float16: return visitor(Float16{});
    case DType::BFloat16: return visitor(BFloat16{});
    case DType::Float64: return visitor(double{});
    case DType::Float32: break;
  }
  // clang-format on
  return visitor(float{});
}

namespace detail {
template <class T>
consteval DType find_dtype() {
  for (int i = 0; i < dtype_count; ++i) {
    const auto dtype = static_cast<DType>(i);
    if (visit_dtype(dtype, []<class U>(U) { return std::is_same_v<T, U>; })) return dtype;
  }
  throw "no tensor holds this type";
}
}  // namespace detail

template <class T>
inline constexpr DType dtype_of = detail::find_dtype<T>();

/// The size of one element in bytes.
constexpr std::int64_t size_of(DType dtype) {
  return visit_dtype(dtype, [](auto zero) { return std::int64_t{sizeof(zero)}; });
}

constexpr bool is_floating(DType dtype) { return dtype >= DType::Float16; }

/// NumPy's name for the type, such as "float32".
std::string to_string(DType dtype);

}  // namespace stoker
