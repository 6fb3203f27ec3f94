#include <stoker/dataset/codecs/jpeg_bits.h>
#include <stoker/dataset/internal/scratch.h>

#include <algorithm>

namespace stoker::image {
namespace {

/// Copies the bytes before the next 0xff, or all of them, and moves both ends past those.
void copy_plain(Bytes& from, std::uint8_t*& to) {
  const auto count = std::min(as_text(from).find('\xff'), from.size());
  to = std::copy_n(from.data(), count, to);
  from = from.subspan(count);
}

}  // namespace

ScanBits unstuff(Bytes scan) {
  auto* const data = Scratch::take<std::uint8_t>(std::ssize(scan) + ScanBits::slack);
  std::uint8_t* next = data;
  for (copy_plain(scan, next); scan.size() >= 2 && (scan[1] == 0 || scan[1] == 0xff);
       copy_plain(scan, next)) {
    const bool is_padding = scan[1] == 0xff;
    if (!is_padding) *next++ = 0xff;
    scan = scan.subspan(is_padding ? 1 : 2);
  }
  std::fill_n(next, ScanBits::slack, 0);
  return {data, 8 * (next - data)};
}

std::uint8_t* stuff(Bytes bits, std::uint8_t* file) {
  for (copy_plain(bits, file); !bits.empty(); copy_plain(bits, file)) {
    *file++ = 0xff;
    *file++ = 0;
    bits = bits.subspan(1);
  }
  return file;
}

void BitWriter::copy(const ScanBits& scan, std::int64_t begin, std::int64_t end) {
  constexpr int most = 56;
  // Copies, since the compiler must assume that the bytes written may be the originals.
  BitWriter writer = *this;
  const ScanBits source = scan;
  for (; end - begin >= most; begin += most) writer.put(source.at(begin), most);
  if (begin < end) writer.put(source.at(begin), static_cast<int>(end - begin));
  *this = writer;
}

Bytes BitWriter::finish() {
  if (pending_count_ > 0) put(~std::uint64_t{0}, 8 - pending_count_);
  return {begin_, next_};
}

}  // namespace stoker::image
