#include <stoker/tensor/precision.h>

#include <utility>

namespace stoker {
namespace {

thread_local Precision in_use = Precision::Float32;

}  // namespace

UsePrecision::UsePrecision(Precision precision) : before_(std::exchange(in_use, precision)) {}

UsePrecision::~UsePrecision() { in_use = before_; }

Precision current_precision() { return in_use; }

}  // namespace stoker
