#pragma once

#include <stoker/device/precision.h>

namespace stoker {

/// While it lives, this thread's matrix products and convolutions have this precision. Their
/// gradients get the same, wherever `backward` is called.
class UsePrecision {
 public:
  explicit UsePrecision(Precision precision);
  UsePrecision(const UsePrecision&) = delete;
  UsePrecision& operator=(const UsePrecision&) = delete;
  ~UsePrecision();

 private:
  Precision before_;
};

Precision current_precision();

}  // namespace stoker
