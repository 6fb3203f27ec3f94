#pragma once

#include <cstdint>
#include <string>

namespace stoker {

/// How a file of tokens is cut into windows. A window's `input` is `context` tokens, and its
/// `target` is the token after each; both are int64.
struct TokenOptions {
  /// By default 256.
  std::int64_t context = 0;
  /// From the start of one window to the next; by default the context. With 1, a shuffled loader
  /// draws windows from anywhere.
  std::int64_t stride = 0;
  /// "uint8", "uint16", "uint32" or "text". It is needed unless the file has llm.c's header or is
  /// named .txt.
  std::string type = {};
  /// If not 0, a token that is not below this is an error.
  std::int64_t vocabulary = 0;

  bool operator==(const TokenOptions&) const = default;
};

}  // namespace stoker
