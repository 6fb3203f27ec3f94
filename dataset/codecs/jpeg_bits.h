#pragma once

#include <stoker/dataset/codecs/decoder.h>

#include <endian.h>

#include <cstring>

/// A JPEG scan as plain bits, without the zero that a file has after each 0xff.
namespace stoker::image {

struct ScanBits {
  /// This many readable bytes follow the end: more than any MCU takes.
  static constexpr std::int64_t slack = 4096;

  const std::uint8_t* data = nullptr;
  std::int64_t size = 0;  // In bits.

  /// The bits from `position` on, highest first. At least 57 are valid.
  std::uint64_t at(std::int64_t position) const {
    std::uint64_t word = 0;
    std::memcpy(&word, data + (position >> 3), sizeof(word));
    return be64toh(word) << (position & 7);
  }
};

/// Up to the first marker, in scratch.
ScanBits unstuff(Bytes scan);

/// Writes `bits` as a file has them, which takes at most twice the room, and gives their end.
std::uint8_t* stuff(Bytes bits, std::uint8_t* file);

/// Appends to memory that has eight bytes to spare.
class BitWriter {
 public:
  explicit BitWriter(std::uint8_t* memory) : begin_(memory), next_(memory) {}

  /// The highest `count` of `bits`, from 1 to 56.
  void put(std::uint64_t bits, int count) {
    pending_ |= bits >> (64 - count) << (64 - count - pending_count_);
    pending_count_ += count;
    const std::uint64_t word = htobe64(pending_);
    std::memcpy(next_, &word, sizeof(word));
    next_ += pending_count_ >> 3;
    pending_ <<= pending_count_ & ~7;
    pending_count_ &= 7;
  }

  void copy(const ScanBits& scan, std::int64_t begin, std::int64_t end);

  /// Fills the last byte with ones, and gives all that was written.
  Bytes finish();

 private:
  std::uint8_t* begin_;
  std::uint8_t* next_;
  std::uint64_t pending_ = 0;
  int pending_count_ = 0;
};

}  // namespace stoker::image
