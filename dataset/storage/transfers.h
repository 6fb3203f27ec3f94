#pragma once

#include <cstdint>
#include <functional>

namespace stoker {

/// `function(i)` for each i below `count`, on up to 16 threads, since they mostly wait. Of several
/// errors, that of the lowest i is thrown.
void for_each_transfer(std::int64_t count, const std::function<void(std::int64_t)>& function);

}  // namespace stoker
