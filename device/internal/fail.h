#pragma once

#include <stoker/device/error.h>

#include <charconv>
#include <cmath>
#include <format>
#include <string>
#include <utility>

namespace stoker {

/// The fewest digits that read back as `value`, as people write them: 100000, and not 1e+05.
template <std::floating_point T>
std::string plain_number(T value) {
  if (!(std::abs(value) >= T(1e-4) && std::abs(value) < T(1e16))) return std::format("{}", value);
  char text[32];
  return {text, std::to_chars(text, std::end(text), value, std::chars_format::fixed).ptr};
}

/// Lets shapes, types, devices and paths stand in a message as they are.
template <class T>
auto printable(const T& value) {
  if constexpr (requires { to_string(value); }) {
    return to_string(value);
  } else if constexpr (requires { value.string(); }) {
    return value.string();
  } else {
    return value;
  }
}

template <class... Args>
using MessageFormat = std::format_string<decltype(printable(std::declval<const Args&>()))...>;

template <class... Args>
[[noreturn]] void fail(MessageFormat<Args...> format, const Args&... args) {
  throw Error(std::format(format, printable(args)...));
}

/// "a, b, c", for messages that list the choices.
template <class Range, class Name>
std::string listed(const Range& items, const Name& name) {
  std::string text;
  for (const auto& item : items) {
    if (!text.empty()) text += ", ";
    text += name(item);
  }
  return text;
}

template <class Range>
std::string listed(const Range& names) {
  return listed(names, [](const auto& name) { return name; });
}

}  // namespace stoker
