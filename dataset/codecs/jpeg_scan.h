#pragma once

#include <stoker/dataset/codecs/libjpeg.h>
#include <stoker/dataset/internal/scratch.h>

#include <optional>

/// The two ways of cutting a Huffman-coded scan down to some of its MCUs.
namespace stoker::image {

/// A scan is a row-major list of MCUs, each a fixed list of blocks.
struct Scan {
  struct Block {
    int component;
    const JHUFF_TBL* dc;  // It has a code for every size of difference.
    const JHUFF_TBL* ac;
  };

  Bytes coded;  // To the end of the file.
  std::span<const Block> blocks;
  int across;  // In MCUs, as are the next two.
  int down;
  int restart_interval;  // 0 if there are no restart markers.
};

/// A scan for some MCUs of another, in scratch, with `spare_bytes` of room before and after it.
struct SmallerScan {
  static constexpr int spare_bytes = 6000;

  std::span<std::uint8_t> coded;
  Rect mcus;

  static std::uint8_t* take_room(std::int64_t bytes) {
    return Scratch::take<std::uint8_t>(bytes + 2 * spare_bytes) + spare_bytes;
  }
};

// Each covers at least `wanted`, or gives nothing if that would not pay or cannot be done.

/// Without restart markers, a block can only be found by stepping over all before it. That needs
/// only the lengths of their codes, and takes a fifth of the time of decoding them.
std::optional<SmallerScan> cut_by_stepping(const Scan& scan, Rect wanted);

/// Stretches between restart markers stand alone. Those that are not wanted are left out, or
/// replaced by flat ones, which take next to no time.
std::optional<SmallerScan> cut_at_restarts(const Scan& scan, Rect wanted);

}  // namespace stoker::image
