#pragma once

#include <stdexcept>

namespace stoker {

/// What Stoker throws. The text is one line that names the thing, the bad value and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace stoker
