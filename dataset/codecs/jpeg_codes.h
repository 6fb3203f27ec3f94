#pragma once

#include <stoker/dataset/codecs/jpeg_bits.h>
#include <stoker/dataset/codecs/libjpeg.h>

#include <array>

/// What cutting a JPEG scan needs of its Huffman tables.
namespace stoker::image {

struct Code {
  std::uint8_t length;
  std::uint8_t symbol;
};

/// The code that `bits` start with. Its length is 0 if there is none.
Code find_code(const JHUFF_TBL& table, std::uint64_t bits);

/// False if the table has no code for the symbol.
bool write_code(const JHUFF_TBL& table, int symbol, BitWriter& writer);

/// Reads and writes the difference between a block's mean and that of the block before it.
class DcCodes {
 public:
  /// Gives `table` longer codes for the sizes of difference that it lacks, since blocks that become
  /// neighbours may differ by any. False if it has no room for them, or is not valid.
  static bool complete(JHUFF_TBL& table);

  explicit DcCodes(const JHUFF_TBL& table);

  /// Moves `position` past it.
  int read(const ScanBits& scan, std::int64_t& position) const {
    const std::uint64_t bits = scan.at(position);
    Code code = short_codes_[bits >> (64 - index_bits)];
    if (code.length == 0) code = find_code(table_, bits);
    const int size = code.symbol;
    position += code.length + size;
    // A value that starts with 0 is negative, and counts up from 1 - 2^size.
    const auto value = static_cast<int>(bits << code.length >> 1 >> (63 - size));
    return value - (((2 * value - (1 << size)) >> 31) & ((1 << size) - 1));
  }

  void write(int difference, BitWriter& writer) const;

 private:
  static constexpr int index_bits = 8;
  static constexpr int sizes = 12;

  const JHUFF_TBL& table_;
  std::array<Code, 1 << index_bits> short_codes_{};
};

/// Over one or more codes and their values.
struct Step {
  std::uint8_t bits = 0;          // 0 if the first code is longer than a table's index.
  std::uint8_t coefficients = 0;  // The end of a block counts as 64.
};

Step dc_step(Code code);
Step ac_step(Code code);

inline constexpr int step_index_bits = 11;
inline constexpr int step_table_size = 1 << step_index_bits;
/// The coefficients that a step of several codes may pass before its last.
inline constexpr int most_in_a_step = 12;

// These fill tables with the step for each start of the bits, and throw if `table` is not valid.
void fill_dc_steps(const JHUFF_TBL& table, Step* steps);
void fill_ac_steps(const JHUFF_TBL& table, Step* single, Step* several);

}  // namespace stoker::image
