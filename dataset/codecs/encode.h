#pragma once

#include <stoker/dataset/pixels/pixels.h>

#include <span>
#include <string>

/// Each gives the bytes of a file. Pixels are interleaved, with no gaps.
namespace stoker::image {

/// The same coefficients and metadata as one baseline scan with restart markers, which let a crop
/// be decoded without the rest.
std::string recode_jpeg(std::span<const std::byte> file);

/// uint8 grey or RGB, with colour at half the resolution, and restart markers.
std::string encode_jpeg(const Pixels& pixels, int quality);

/// uint8 or uint16, of one to four channels.
std::string encode_png(const Pixels& pixels);

}  // namespace stoker::image
