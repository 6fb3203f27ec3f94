#pragma once

#include <stoker/dataset/codecs/jpeg_bits.h>
#include <stoker/dataset/codecs/libjpeg.h>

#include <array>

/// Finds where a JPEG scan's blocks end, from the lengths of their Huffman codes.
namespace stoker::image {

struct Code {
  std::uint8_t length;
  std::uint8_t symbol;
};

/// The code that `bits` start with. Throws if there is none.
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

  int read(const ScanBits& scan, std::int64_t& position) const {
    const std::uint64_t bits = scan.at(position);
    Code code = short_codes_[bits >> (64 - index_bits)];
    if (code.length == 0) code = find_code(table_, bits);
    const int size = code.symbol;
    position += code.length + size;
    // A value that starts with 0 is negative, and counts up from 1 - 2^size.
    const auto value = static_cast<int>(bits << code.length >> 1 >> (63 - size));
    return 2 * value < (1 << size) ? value + 1 - (1 << size) : value;
  }

  void write(int difference, BitWriter& writer) const;

 private:
  static constexpr int index_bits = 8;
  static constexpr int sizes = 12;

  const JHUFF_TBL& table_;
  std::array<Code, 1 << index_bits> short_codes_{};
};

/// Steps over the other 63 coefficients of a block, several codes at a time.
class AcSteps {
 public:
  /// Throws if the table is not valid.
  explicit AcSteps(const JHUFF_TBL& table);

  /// Gives the position after the block.
  std::int64_t skip(const ScanBits& scan, std::int64_t position) const {
    std::uint64_t bits = scan.at(position);
    for (unsigned done = 1; done < DCTSIZE2;) {
      Step step = several_[bits >> (64 - index_bits)];
      if (done + step.coefficients >= DCTSIZE2) [[unlikely]] {
        if (done + (step.coefficients & ~ends_block) <= DCTSIZE2) return position + step.bits;
        step = single_[bits >> (64 - index_bits)];
        if (step.bits == 0) step = step_of(find_code(table_, scan.at(position)));
      }
      // Loaded from the old position, which is known sooner than the new one.
      bits = scan.at(position) << step.bits;
      position += step.bits;
      done += step.coefficients;
    }
    return position;
  }

 private:
  static constexpr int index_bits = 12;
  static constexpr unsigned ends_block = 128;

  /// The default stands for a code that is longer than the index.
  struct Step {
    std::uint8_t bits = 0;
    std::uint8_t coefficients = 255;  // An end-of-block code counts as 1 + `ends_block`.
  };

  static Step step_of(Code code);

  const JHUFF_TBL& table_;
  std::array<Step, 1 << index_bits> single_;
  std::array<Step, 1 << index_bits> several_;
};

}  // namespace stoker::image
