#pragma once

#include <stoker/dataset/codecs/libjpeg.h>

namespace stoker::image {

/// Points `jpeg`, which has just read its header, at a smaller file in scratch that holds only the
/// MCUs under `region`, and gives the part of the image that this is. It does nothing, and gives
/// the whole image, where that would not pay or the file is not a single Huffman-coded scan.
///
/// libjpeg can only pass over a block by decoding it. Here blocks are stepped over by their code
/// lengths, and whole stretches between restart markers are not looked at. The wanted bits are
/// copied as they are, so the pixels are the same.
Rect cut_jpeg(JpegReader& jpeg, Rect region);

}  // namespace stoker::image
