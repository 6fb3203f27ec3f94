#pragma once

#include <stoker/dataset/pixels/axis.h>
#include <stoker/dataset/pixels/pixels.h>

#include <span>

namespace stoker::image {

/// x * scale + shift, with one pair for all channels or one for each. With none, x stays.
struct Levels {
  std::span<const float> scale = {};
  std::span<const float> shift = {};
};

/// Crops, pads, resizes, flips, normalises and converts in one pass. `source` starts at the taps'
/// `begin`, and is planar or interleaved. Integer sources are rounded to whole values before
/// `levels`, as if they had been stored in between. `target` may have any steps, and has the
/// source's type or a floating one. Every CPU gives the same bits.
/// `past_cache` says that the target will have left the cache before it is read.
void resample(const Pixels& source, const Taps& rows, const Taps& columns, const Levels& levels,
              const Pixels& target, bool past_cache = false);

}  // namespace stoker::image
