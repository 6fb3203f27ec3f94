#pragma once

#include <stoker/dataset/codecs/libjpeg.h>

namespace stoker::image {

/// Points `jpeg`, which has just read its header, at a smaller file in scratch with the same pixels
/// in `region`, and gives the part of the image that this file is. libjpeg itself can only pass
/// over a block by decoding it. It does nothing, and gives the whole image, where cutting would not
/// pay or the file is not a single Huffman-coded scan.
Rect cut_jpeg(JpegReader& jpeg, Rect region);

}  // namespace stoker::image
