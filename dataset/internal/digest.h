#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace stoker {

/// XXH3-64 of what is added. Saved states hold these, so what goes into one must not change.
class Digest {
 public:
  Digest();
  ~Digest();

  Digest& add_bytes(std::span<const std::byte> bytes);
  Digest& add(std::int64_t number) { return add_bytes(std::as_bytes(std::span(&number, 1))); }
  /// With its length, so that two texts cannot run into each other.
  Digest& add(std::string_view text) {
    return add(std::ssize(text)).add_bytes(std::as_bytes(std::span(text)));
  }
  /// 16 hexadecimal digits.
  std::string text() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stoker
