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

/// Sets each of 2^`index_bits` entries from the code that its index starts with, if that is whole.
template <class Entry, class Make>
void fill_by_code(const JHUFF_TBL& table, int index_bits, Entry* entries, const Make& make) {
  std::fill_n(entries, 1 << index_bits, Entry{});
  for_each_code(table, index_bits, [&](Code code, unsigned bits) {
    const int spare = index_bits - code.length;
    std::fill_n(entries + (bits << spare), 1 << spare, make(code));
  });
}

}  // namespace

Code find_code(const JHUFF_TBL& table, std::uint64_t bits) {
  std::uint64_t first = 0;
  int place = 0;
  for (int length = 1; length <= longest_code; ++length) {
    const auto rank = (bits >> (64 - length)) - first;
    if (rank < table.bits[length]) {
      return {static_cast<std::uint8_t>(length), table.huffval[place + rank]};
    }
    place += table.bits[length];
    first = 2 * (first + table.bits[length]);
  }
  return {};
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
  fill_by_code(table, index_bits, short_codes_.data(), [](Code code) { return code; });
}

void DcCodes::write(int difference, BitWriter& writer) const {
  const auto size = std::bit_width<unsigned>(std::abs(difference));
  if (!write_code(table_, size, writer)) refuse_damaged("JPEG", "a block's mean is out of range");
  const std::uint64_t value = difference < 0 ? difference + (1 << size) - 1 : difference;
  if (size > 0) writer.put(value << (64 - size), size);
}

Step dc_step(Code code) { return {static_cast<std::uint8_t>(code.length + code.symbol), 1}; }

Step ac_step(Code code) {
  const int zeros = code.symbol >> 4;
  const int size = code.symbol & 15;
  return {static_cast<std::uint8_t>(code.length + size),
          static_cast<std::uint8_t>(size > 0 || zeros == 15 ? zeros + 1 : DCTSIZE2)};
}

void fill_dc_steps(const JHUFF_TBL& table, Step* steps) {
  fill_by_code(table, step_index_bits, steps, dc_step);
}

void fill_ac_steps(const JHUFF_TBL& table, Step* single, Step* several) {
  fill_by_code(table, step_index_bits, single, ac_step);
  // A step takes in each further code that lies whole in the index; its value bits need not. These
  // are the steps for each shorter index, those of n bits starting at 2^n.
  std::array<Step, 2 * step_table_size> tails;
  std::array<std::uint8_t, 2 * step_table_size> before_last{};
  for (int width = 1; width <= step_index_bits; ++width) {
    for_each_code(table, width, [&](Code code, unsigned bits) {
      const Step first = ac_step(code);
      const int left = std::max(width - first.bits, 0);
      const auto place = (1 << width) + (bits << (width - code.length));
      // The tails repeat for each value of the first code.
      const int size = 1 << left;
      for (int i = 0; i < size; ++i) {
        const Step tail = tails[size + i];
        const int before = first.coefficients + before_last[size + i];
        const int joins = tail.bits > 0 && before <= most_in_a_step ? 0xff : 0;
        tails[place + i] = {
            static_cast<std::uint8_t>(first.bits + (tail.bits & joins)),
            static_cast<std::uint8_t>(first.coefficients + (tail.coefficients & joins))};
        before_last[place + i] = before & joins;
      }
      for (int done = size; done < 1 << (width - code.length); done *= 2) {
        std::copy_n(&tails[place], done, &tails[place + done]);
        std::copy_n(&before_last[place], done, &before_last[place + done]);
      }
    });
  }
  std::copy_n(&tails[step_table_size], step_table_size, several);
}

}  // namespace stoker::image
