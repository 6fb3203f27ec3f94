#pragma once

#include <stoker/train/layers.h>

#include <string>
#include <string_view>
#include <vector>

namespace stoker {

/// A classifier for samples of shape `input`, on the CPU.
/// - "mlp": linear layers of 256, 128 and `classes` outputs, with ReLU between them.
/// - "cnn", for C x H x W: twice a 3x3 convolution, batch norm, ReLU and a 2x2 max pool, with 32
/// and
///   64 channels; then linear layers of 128 and `classes` outputs, with ReLU between them.
Sequential make_model(std::string_view name, const Shape& input, std::int64_t classes,
                      std::uint64_t seed = 0);

std::vector<std::string> model_names();

/// The model that suits samples of this shape.
std::string default_model(const Shape& input);

}  // namespace stoker
