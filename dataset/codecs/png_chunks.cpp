#include <stoker/dataset/codecs/png_chunks.h>
#include <stoker/dataset/internal/scratch.h>

#include <endian.h>
#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace stoker::image {
namespace {

constexpr std::size_t signature_size = 8;
constexpr std::size_t framing = 12;  // A length, a name and a checksum.

std::uint32_t number_at(const std::uint8_t* bytes) {
  std::uint32_t number = 0;
  std::memcpy(&number, bytes, sizeof(number));
  return be32toh(number);
}

struct Chunk {
  Bytes whole;

  static bool starts(Bytes rest) {
    return rest.size() >= framing && number_at(rest.data()) <= rest.size() - framing;
  }

  /// Takes the first chunk off `rest`, which `starts` with one.
  static Chunk next(Bytes& rest) {
    const Chunk chunk{rest.first(framing + number_at(rest.data()))};
    rest = rest.subspan(chunk.whole.size());
    return chunk;
  }

  std::string_view name() const { return as_text(whole.subspan(4, 4)); }
  Bytes content() const { return whole.subspan(8, whole.size() - framing); }
  bool is_intact() const {
    return libdeflate_crc32(0, &whole[4], whole.size() - 8) == number_at(whole.last(4).data());
  }
};

}  // namespace

PngChunks find_png_chunks(Bytes file) {
  PngChunks found;
  Bytes rest = file.subspan(signature_size);
  for (std::string_view name; name != "IEND";) {
    if (!Chunk::starts(rest)) {
      if (found.data.empty() || as_text(rest).substr(0, 8).ends_with("IDAT")) {
        refuse_cut_short("PNG");
      }
      break;  // If data is missing, it will not inflate.
    }
    const Chunk chunk = Chunk::next(rest);
    name = chunk.name();
    if ((name == "IDAT" || name == "PLTE") && !chunk.is_intact()) {
      refuse_damaged("PNG", "a checksum is wrong");
    }
    if (name == "PLTE") found.palette = chunk.whole;
    if (name == "tRNS") found.transparency = chunk.whole;
    if (name == "eXIf") found.exif = chunk.content();
    if (name == "IDAT") {
      found.data = {(found.data.empty() ? chunk.whole : found.data).data(), rest.data()};
    }
  }
  if (found.data.empty()) refuse_damaged("PNG", "it has no image data");
  return found;
}

Bytes inflate_corner(Bytes file, const PngChunks& chunks, PngRows stored, PngRows corner) {
  constexpr std::int64_t block_size = 0xffff;
  constexpr std::int64_t block_framing = framing + 5;
  const auto size = stored.row_bytes() * stored.height;
  const auto wanted = corner.row_bytes() * corner.height;
  constexpr std::size_t colour_type_at = 25;
  constexpr int indexed = 3;
  const std::array head{file.first(signature_size + framing + 13),
                        file[colour_type_at] == indexed ? chunks.palette : Bytes(),
                        chunks.transparency};
  auto* const copy =
      Scratch::take<std::uint8_t>(std::ssize(head[0]) + std::ssize(head[1]) + std::ssize(head[2]) +
                                  wanted + (wanted / block_size + 4) * block_framing);

  const Scratch scratch;
  auto* const packed = Scratch::take<std::uint8_t>(std::ssize(chunks.data));
  std::uint8_t* next = packed;
  for (Bytes rest = chunks.data; !rest.empty();) {
    const Chunk chunk = Chunk::next(rest);
    if (chunk.name() == "IDAT") next = std::ranges::copy(chunk.content(), next).out;
  }
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      inflater(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  auto* const rows = Scratch::take<std::uint8_t>(size);
  if (!inflater || libdeflate_zlib_decompress(inflater.get(), packed, next - packed, rows, size,
                                              nullptr) != LIBDEFLATE_SUCCESS) {
    return {};
  }

  for (std::int64_t y = 1; y < corner.height; ++y) {
    std::memmove(rows + y * corner.row_bytes(), rows + y * stored.row_bytes(), corner.row_bytes());
  }
  next = copy;
  for (const Bytes part : head) next = std::ranges::copy(part, next).out;
  const std::array sides{htobe32(corner.width), htobe32(corner.height)};
  std::memcpy(copy + signature_size + 8, sides.data(), sizeof(sides));
  const auto put = [&](auto... bytes) { ((*next++ = static_cast<std::uint8_t>(bytes)), ...); };
  put(0, 0, 0, 2, 'I', 'D', 'A', 'T', 0x78, 0x01, 0, 0, 0, 0);
  for (std::int64_t done = 0; done < wanted; done += block_size) {
    const auto count = std::min(block_size, wanted - done);
    put(0, (count + 5) >> 16, (count + 5) >> 8, count + 5, 'I', 'D', 'A', 'T');
    put(done + count == wanted, count, count >> 8, ~count, ~count >> 8);
    next = std::copy_n(rows + done, count, next);
    put(0, 0, 0, 0);
  }
  put(0, 0, 0, 4, 'I', 'D', 'A', 'T', 0, 0, 0, 0, 0, 0, 0, 0);
  put(0, 0, 0, 0, 'I', 'E', 'N', 'D', 0, 0, 0, 0);
  return {copy, next};
}

}  // namespace stoker::image
