#pragma once

#include <stoker/dataset/codecs/decoder.h>

namespace stoker::image {

struct PngChunks {
  Bytes data;  // All the IDAT chunks, with their lengths, names and checksums.
  Bytes exif;
};

/// Throws if the file is cut short, or a chunk that pixels depend on fails its checksum. A decoder
/// that stops at a crop's last row would notice neither.
PngChunks find_png_chunks(Bytes file);

/// The file again, in scratch and with no valid checksums, holding the first `wanted` of its `size`
/// bytes of rows uncompressed. libdeflate inflates them over twice as fast as the zlib inside spng.
/// Empty if they do not inflate to that size.
Bytes inflate_png(Bytes file, const PngChunks& chunks, std::int64_t size, std::int64_t wanted);

}  // namespace stoker::image
