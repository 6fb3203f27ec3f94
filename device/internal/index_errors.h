#pragma once

#include <stoker/device/internal/fail.h>

#include <cstdint>

namespace stoker {

[[noreturn]] inline void refuse_label(std::int64_t label, std::int64_t classes) {
  fail("cross_entropy: the label {} is not one of the model's {} classes, numbered from 0", label,
       classes);
}

[[noreturn]] inline void refuse_index(std::int64_t index, std::int64_t size) {
  fail("take: the index {} is outside an axis of size {}", index, size);
}

}  // namespace stoker
