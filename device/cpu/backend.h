#pragma once

#include <stoker/device/backend.h>

#include <memory>

namespace stoker::cpu {

std::unique_ptr<Backend> make_backend();

}  // namespace stoker::cpu
