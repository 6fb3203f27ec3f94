#include <stoker/device/dtype.h>

#include <array>

namespace stoker {

std::string to_string(DType dtype) {
  static constexpr std::array<const char*, dtype_count> names = {
      "bool",  "uint8", "int8",    "uint16",   "int16",   "uint32",
      "int32", "int64", "float16", "bfloat16", "float32", "float64"};
  return names.at(static_cast<std::size_t>(dtype));
}

}  // namespace stoker
