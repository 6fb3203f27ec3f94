#pragma once

#include <stoker/dataset/codecs/jpeg_bits.h>
#include <stoker/dataset/codecs/jpeg_scan.h>

namespace stoker::image {

/// The bit at which each of the first `count` blocks of a scan with no restarts starts, and then
/// that at which the last ends, in scratch. It goes by the lengths of their codes alone. Throws if
/// the scan is damaged before that. The scan has under 2^31 bits, and
/// `share` guesses how much of it those blocks take.
const std::uint32_t* find_block_starts(const ScanBits& bits, std::span<const Scan::Block> mcu,
                                       std::int64_t count, double share);

}  // namespace stoker::image
