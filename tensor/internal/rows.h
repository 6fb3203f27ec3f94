#pragma once

#include <stoker/tensor/tensor.h>

#include <optional>

/// What a device does with a dataset that it holds. All operands are contiguous, and none of this
/// has gradients or can be recorded.
namespace stoker::detail {

/// Copies row k to `target[indices[k]]`, unless that index is -1.
void put_rows(const Tensor& target, const Tensor& indices, const Tensor& rows);

/// x * scale + shift, with one of each, or one for each channel.
struct ChannelLevels {
  Tensor scale;
  Tensor shift;
};

struct CropOptions {
  std::int64_t height;
  std::int64_t width;
  bool channels_last = false;  // In memory.
  std::optional<ChannelLevels> levels = {};
};

/// K x V x C x height x width, as `primitive::GatherCrops` describes.
Tensor gather_crops(const Tensor& images, const Tensor& indices, const Tensor& frames,
                    const CropOptions& options);

}  // namespace stoker::detail
