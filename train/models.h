#pragma once

#include <stoker/train/layers.h>

#include <string>
#include <string_view>
#include <vector>

namespace stoker {

struct ModelOptions {
  /// Before the last layer, and in `gpt` after each part of each block.
  double dropout = 0;
  // The size of `gpt`.
  std::int64_t layers = 4;
  std::int64_t heads = 4;
  std::int64_t width = 128;
};

/// One of `model_names()`, on the CPU, for samples of shape `input`. For `gpt` that is the context,
/// and `classes` is the vocabulary.
Sequential make_model(std::string_view name, const Shape& input, std::int64_t classes,
                      std::uint64_t seed = 0, const ModelOptions& options = {});

/// From a list of layers in TOML, each of which takes its inputs from the one before.
Sequential model_from_toml(std::string_view text, const Shape& input, std::int64_t classes,
                           std::uint64_t seed = 0);

std::vector<std::string> model_names();

/// The model that suits samples of this shape.
std::string default_model(const Shape& input);

}  // namespace stoker
