#include "grid.h"

#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/transforms/normalizer.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/reductions.h>

#include <cmath>

namespace stoker::cli {
namespace {

/// From 0 to 1.
Tensor undo_normalize(const Tensor& images, const Transforms& transforms) {
  const Tensor values = images.to(DType::Float32);
  for (const auto& transform : transforms) {
    if (!std::holds_alternative<Normalize>(transform)) continue;
    const Scratch scratch;
    const auto [scale, shift] = Normalizer::levels(std::get<Normalize>(transform), DType::Float32,
                                                   static_cast<int>(images.size(1)));
    const Shape shape{std::ssize(scale), 1, 1};
    return (values - Tensor::from(shift, shape)) / Tensor::from(scale, shape);
  }
  return values / image::white_of(images.dtype());
}

/// N x 3 x H x W. Class 0 is black.
Tensor coloured(const Tensor& masks) {
  const auto classes = masks.to_vector<std::int64_t>();
  std::vector<std::uint8_t> colours;
  for (const auto number : classes) {
    for (int c = 0; c < 3; ++c) {
      colours.push_back(number == 0 ? 0 : 64 + (scramble(number) >> (8 * c)) % 192);
    }
  }
  return Tensor::from(colours)
      .reshape({-1, masks.size(-2), masks.size(-1), 3})
      .permute({0, 3, 1, 2});
}

}  // namespace

Tensor draw_grid(const Record& batch, const Transforms& transforms) {
  constexpr std::int64_t gap = 2;
  Tensor images = batch["image"].to(Device());
  if (images.rank() < 4) {
    fail("a grid takes images of C x H x W, and a batch of these is {}", images.shape());
  }
  const auto height = images.size(-2);
  const auto width = images.size(-1);
  images = undo_normalize(images.reshape({-1, images.size(-3), height, width}), transforms);
  // Such as 12 bits in a 16-bit file, which would be nearly black.
  if (const float top = max(images).item(); top > 0 && (top < 0.1F || top > 2)) {
    images = images / top;
  }
  images = (images.slice(1, 0, images.size(1) >= 3 ? 3 : 1) * 255 + 0.5).to(DType::UInt8);

  std::vector<Tensor> layers{images};
  if (batch.contains("mask")) layers.push_back(coloured(batch["mask"]));
  const auto count = images.size(0);
  const auto columns = static_cast<std::int64_t>(
      std::ceil(std::sqrt(static_cast<double>(count) / std::ssize(layers))));
  Tensor grid = full({3, gap + ceil_div(count, columns) * (height + gap),
                      gap + columns * std::ssize(layers) * (width + gap)},
                     255, DType::UInt8);
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t layer = 0; layer < std::ssize(layers); ++layer) {
      const auto top = gap + i / columns * (height + gap);
      const auto left = gap + (i % columns * std::ssize(layers) + layer) * (width + gap);
      grid.slice(1, top, top + height).slice(2, left, left + width).copy_from(layers[layer][i]);
    }
  }
  return grid;
}

}  // namespace stoker::cli
