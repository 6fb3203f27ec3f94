#include <stoker/dataset/codecs/jpeg_codes.h>
#include <stoker/dataset/codecs/jpeg_scan.h>
#include <stoker/dataset/internal/scratch.h>

#include <algorithm>
#include <utility>

namespace stoker::image {
namespace {

/// A stretch whose blocks are all zeros. Empty if the tables have no way to say so.
Bytes flat_stretch(const Scan& scan) {
  const auto most_bytes = 4 * std::ssize(scan.blocks) * scan.restart_interval + 8;
  BitWriter writer(Scratch::take<std::uint8_t>(most_bytes));
  for (int mcu = 0; mcu < scan.restart_interval; ++mcu) {
    for (const auto& block : scan.blocks) {
      if (!write_code(*block.dc, 0, writer) || !write_code(*block.ac, 0, writer)) return {};
    }
  }
  auto* const coded = Scratch::take<std::uint8_t>(2 * most_bytes);
  return {coded, stuff(writer.finish(), coded)};
}

/// Takes the next stretch off `rest`, and gives it with the code of the marker that ends it. That
/// is 0 if there is none.
std::pair<Bytes, int> take_stretch(Bytes& rest) {
  const std::string_view text = as_text(rest);
  for (auto at = text.find('\xff'); at < text.size() - 1; at = text.find('\xff', at + 1)) {
    const int code = rest[at + 1];
    if (code != 0 && code != 0xff) {
      return {std::exchange(rest, rest.subspan(at + 2)).first(at), code};
    }
  }
  return {};
}

}  // namespace

std::optional<SmallerScan> cut_at_restarts(const Scan& scan, Rect wanted) {
  const std::int64_t interval = scan.restart_interval;
  const std::int64_t across = scan.across;
  // The new image starts with a row that a stretch starts with.
  std::int64_t top = wanted.y;
  while (top * across % interval != 0) --top;
  const auto first = top * across / interval;
  const auto end = ceil_div((wanted.bottom() - 1) * across + wanted.right(), interval);
  if (top == 0 && wanted.y * across + wanted.height * (across - wanted.width) < 16 * interval) {
    return std::nullopt;
  }
  const Bytes flat = flat_stretch(scan);
  const auto count = ceil_div((wanted.bottom() - top) * across, interval);
  if (flat.empty() || end > std::ssize(scan.coded)) return std::nullopt;

  auto* const begin =
      SmallerScan::take_room(std::ssize(scan.coded) + count * (std::ssize(flat) + 2));
  std::uint8_t* next = begin;
  Bytes rest = scan.coded;
  std::int64_t row = wanted.y;  // The first whose wanted MCUs are not all behind.
  for (std::int64_t number = 0; number < first + count; ++number) {
    Bytes stretch = flat;
    if (number < end) {
      const auto [real, marker] = take_stretch(rest);
      if (marker == 0 || (number + 1 < end && marker != JPEG_RST0 + number % 8)) {
        return std::nullopt;
      }
      while (row * across + wanted.right() <= number * interval) ++row;
      if (row * across + wanted.x < (number + 1) * interval) stretch = real;
    }
    if (number < first) continue;
    next = std::ranges::copy(stretch, next).out;
    *next++ = 0xff;
    *next++ = JPEG_RST0 + (number - first) % 8;
  }
  return SmallerScan{
      {begin, next - 2},
      {0, static_cast<int>(top), scan.across, static_cast<int>(wanted.bottom() - top)}};
}

}  // namespace stoker::image
