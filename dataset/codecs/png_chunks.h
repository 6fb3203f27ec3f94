#pragma once

#include <stoker/dataset/codecs/decoder.h>

namespace stoker::image {

struct PngChunks {
  Bytes data;     // All the IDAT chunks, with their lengths, names and checksums.
  Bytes palette;  // These two are whole chunks too.
  Bytes transparency;
  Bytes exif;
};

/// Throws if the file ends within or before its data, or a chunk of that fails its checksum.
PngChunks find_png_chunks(Bytes file);

/// The rows of a file that is not interlaced.
struct PngRows {
  int width;
  int height;
  int pixel_bits;

  /// Each starts with the number of its filter.
  std::int64_t row_bytes() const { return 1 + ceil_div(std::int64_t{width} * pixel_bits, 8); }
};

/// The top left corner of the file as a file of its own, uncompressed, in scratch and with no valid
/// checksums. Filters look only up and to the left, so its pixels are the same, and libdeflate
/// inflates over twice as fast as the zlib inside spng. Empty if the data is not the size it should
/// be.
Bytes inflate_corner(Bytes file, const PngChunks& chunks, PngRows stored, PngRows corner);

}  // namespace stoker::image
