#pragma once

#include <stoker/device/backend.h>

namespace stoker {

/// A back end for the device that the text names, which shares no queue or error with any `Device`.
std::unique_ptr<Backend> new_backend(std::string_view text);

}  // namespace stoker
