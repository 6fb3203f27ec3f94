#include "terminal.h"

#include <stoker/device/internal/fail.h>

#include <nlohmann/json.hpp>

namespace stoker::cli {

void Report::finish(const nlohmann::ordered_json& result) const {
  if (json_) {
    std::puts(result.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace).c_str());
    std::fflush(stdout);
  }
  if (std::ferror(stdout) != 0) fail("cannot write to standard output");
}

}  // namespace stoker::cli
