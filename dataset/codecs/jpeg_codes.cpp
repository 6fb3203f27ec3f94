#include <stoker/dataset/codecs/jpeg_codes.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace stoker::image {
namespace {

constexpr int longest_code = 16;

/// Calls `visit(code, its bits)` for each code of up to `longest` bits, in the table's order.
template <class Visit>
void for_each_code(const JHUFF_TBL& table, int longest, const Visit& visit) {
  unsigned bits = 0;
  int place = 0;
  for (int length = 1; length <= longest; ++length, bits *= 2) {
    for (int i = 0; i < table.bits[length]; ++i, ++bits) {
      if (bits >> length != 0) refuse_damaged("JPEG", "a Huffman table has too many codes");
      visit(Code{static_cast<std::uint8_t>(length), table.huffval[place++]}, bits);
    }
  }
}

/// Sets each entry of a table whose index starts with the `length` bits of `prefix`.
template <class Entry, std::size_t Size>
void fill_prefix(std::array<Entry, Size>& table, unsigned prefix, int length, Entry entry) {
  const auto count = Size >> length;
  for (std::size_t i = 0; i < count; ++i) table.at(prefix * count + i) = entry;
}

}  // namespace

Code find_code(const JHUFF_TBL& table, std::uint64_t bits) {
  std::uint64_t first = 0;
  int place = 0;
  for (int length = 1; length <= longest_code; ++length) {
    const auto rank = (bits >> (64 - length)) - first;
    if (rank < table.bits[length])
      return {static_cast<std::uint8_t>(length), table.huffval[place + rank]};
    place += table.bits[length];
    first = 2 * (first + table.bits[length]);
  }
  refuse_damaged("JPEG", "its data has a code that its tables lack");
}

bool write_code(const JHUFF_TBL& table, int symbol, BitWriter& writer) {
  std::uint64_t bits = 0;
  int place = 0;
  for (int length = 1; length <= longest_code; ++length, bits *= 2) {
    for (int i = 0; i < table.bits[length]; ++i, ++bits) {
      if (table.huffval[place++] != symbol) continue;
      writer.put(bits << (64 - length), length);
      return true;
    }
  }
  return false;
}

bool DcCodes::complete(JHUFF_TBL& table) {
  constexpr int extra_bits = 4;
  unsigned present = 0;
  int count = 0;
  int longest = 0;
  bool has_spare_code = true;
  for_each_code(table, longest_code, [&](Code code, unsigned bits) {
    present |= 1U << std::min<int>(code.symbol, sizes);
    longest = code.length;
    has_spare_code = bits + 1 < 1U << code.length;
    ++count;
  });
  if (present >> sizes != 0 || std::popcount(present) != count) return false;
  if (count == sizes) return true;
  if (!has_spare_code || longest + extra_bits > longest_code) return false;
  for (int size = 0; size < sizes; ++size) {
    if ((present >> size & 1) != 0) continue;
    ++table.bits[longest + extra_bits];
    table.huffval[count++] = size;
  }
  return true;
}

DcCodes::DcCodes(const JHUFF_TBL& table) : table_(table) {
  for_each_code(table, index_bits, [&](Code code, unsigned bits) {
    fill_prefix(short_codes_, bits, code.length, code);
  });
}

void DcCodes::write(int difference, BitWriter& writer) const {
  const auto size = static_cast<int>(std::bit_width<unsigned>(std::abs(difference)));
  if (!write_code(table_, size, writer)) refuse_damaged("JPEG", "a block's mean is out of range");
  const std::uint64_t value = difference < 0 ? difference + (1 << size) - 1 : difference;
  if (size > 0) writer.put(value << (64 - size), size);
}

AcSteps::Step AcSteps::step_of(Code code) {
  const int zeros = code.symbol >> 4;
  const int size = code.symbol & 15;
  return {static_cast<std::uint8_t>(code.length + size),
          static_cast<std::uint8_t>(size > 0 || zeros == 15 ? zeros + 1 : 1 + ends_block)};
}

AcSteps::AcSteps(const JHUFF_TBL& table) : table_(table) {
  // A step takes in each further code that lies whole in the index; its value bits need not.
  std::array<std::pair<Code, unsigned>, 256> codes;
  int count = 0;
  for_each_code(table, index_bits, [&](Code code, unsigned bits) {
    fill_prefix(single_, bits, code.length, step_of(code));
    codes[count++] = {code, bits};
  });
  // `tails` has the steps for each shorter index: those of n bits start at 2^n.
  std::array<Step, 2 << index_bits> tails;
  for (int width = 1; width <= index_bits; ++width) {
    for (const auto& [code, bits] : std::span(codes.data(), count)) {
      if (code.length > width) break;
      const Step first = step_of(code);
      const int left = width - first.bits;
      Step* steps = &tails[(1 << width) + (bits << (width - code.length))];
      const int span = 1 << (width - code.length);
      if (left <= 0 || first.coefficients > ends_block) {
        std::fill_n(steps, span, first);
        continue;
      }
      for (int i = 0; i < 1 << left; ++i) {
        const Step rest = tails[(1 << left) + i];
        const bool fits = first.coefficients + (rest.coefficients & ~ends_block) < DCTSIZE2;
        steps[i] = fits ? Step{static_cast<std::uint8_t>(first.bits + rest.bits),
                               static_cast<std::uint8_t>(first.coefficients + rest.coefficients)}
                        : first;
      }
      for (int i = 1 << left; i < span; i += 1 << left) std::copy_n(steps, 1 << left, steps + i);
    }
  }
  std::copy_n(&tails[1 << index_bits], several_.size(), several_.begin());
}

}  // namespace stoker::image
