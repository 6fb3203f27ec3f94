#include <stoker/device/internal/environment.h>
#include <stoker/device/internal/fail.h>

#include <cstdlib>

namespace stoker {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::chrono::duration<double> seconds_in_environment(const char* name, double fallback) {
  const std::string text = environment(name);
  char* end = nullptr;
  const double seconds = text.empty() ? fallback : std::strtod(text.c_str(), &end);
  if (!text.empty() && (*end != '\0' || !(seconds > 0 && seconds <= 1e7)))
    fail("{} is '{}', and must be a positive number of seconds, up to 1e7", name, text);
  return std::chrono::duration<double>(seconds);
}

}  // namespace stoker
