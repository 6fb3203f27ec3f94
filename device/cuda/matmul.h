#pragma once

#include <stoker/device/cuda/launch.h>

namespace stoker::cuda {

void multiply_with_cublas(const primitive::MatMul& op, const Launch& launch);

}  // namespace stoker::cuda
