#pragma once

#include <stoker/train/module.h>

#include <functional>

namespace stoker {

struct GenerateOptions {
  std::int64_t tokens = 500;
  /// The most that the model sees at once.
  std::int64_t context = 64;
  /// With 0, each token is the likeliest.
  double temperature = 0.8;
  /// If not 0, each is drawn among this many of the likeliest.
  std::int64_t top_k = 0;
  std::uint64_t seed = 0;
  std::function<void(std::int64_t token)> on_token = {};
};

/// The tokens that follow `prompt`, by a model from tokens [1, T] to logits [1, T, vocabulary].
std::vector<std::int64_t> generate(Module& model, std::vector<std::int64_t> prompt,
                                   const GenerateOptions& options = {});

}  // namespace stoker
