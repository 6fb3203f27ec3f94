#include <stoker/dataset/codecs/decoder.h>
#include <stoker/dataset/internal/scratch.h>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#include <stb_image.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

// stb_image has no run-length coding, misreads some palettes, and takes a file's end for zeros. So
// the size is checked first, and a file with a palette is put into a form that it reads well.
namespace stoker::image {
namespace {

#pragma pack(push, 1)
struct BmpHeader {
  std::array<char, 2> signature{'B', 'M'};
  std::array<std::uint32_t, 2> unused{};
  std::uint32_t data_offset = 0;
  std::uint32_t info_size = 40;
  std::int32_t width = 0;
  std::int32_t height = 0;  // Negative if the top row comes first.
  std::uint16_t planes = 1;
  std::uint16_t bits = 0;
  std::uint32_t compression = 0;
  std::array<std::uint32_t, 5> rest{};

  std::int64_t rows() const { return std::abs(std::int64_t{height}); }
  std::int64_t row_bytes() const { return ceil_div(std::int64_t{width} * bits, 32) * 4; }
  bool is_run_length_coded() const { return bits <= 8 && compression != 0; }
  bool is_os2() const { return info_size == 12; }
};
#pragma pack(pop)

constexpr std::size_t info_offset = 14;

BmpHeader read_header(Bytes file) {
  BmpHeader header;
  std::memcpy(static_cast<void*>(&header), file.data(), std::min(sizeof(header), file.size()));
  if (header.is_os2()) {  // Its fields have 16 bits each.
    header.bits = header.height >> 16;
    header.height = header.width >> 16 & 0xffff;
    header.width &= 0xffff;
    header.compression = 0;
  }
  if (header.data_offset < info_offset + header.info_size || header.info_size < 12) {
    refuse_damaged("BMP", "its data lies in its header");
  }
  if (header.data_offset > file.size()) refuse_cut_short("BMP");
  return header;
}

/// Into rows of one byte a pixel, which start as zeros.
void expand_runs(Bytes data, int bits, const BmpHeader& plain, std::uint8_t* rows) {
  const auto take = [&](std::size_t count) {
    if (data.size() < count) refuse_cut_short("BMP");
    return std::exchange(data, data.subspan(count)).data();
  };
  std::int64_t x = 0;
  std::int64_t y = 0;
  const auto put = [&](int count, const std::uint8_t* bytes, int step) {
    for (int i = 0; i < count && x < plain.width; ++i, ++x) {
      rows[y * plain.row_bytes() + x] =
          bits == 8 ? bytes[i * step] : packed_value(bytes + i / 2 * step, i % 2, 4);
    }
  };
  while (y < plain.rows()) {
    const std::uint8_t* pair = take(2);
    if (pair[0] > 0) {
      put(pair[0], pair + 1, 0);
    } else if (pair[1] == 0) {
      x = 0;
      ++y;
    } else if (pair[1] == 1) {
      return;
    } else if (pair[1] == 2) {
      x += *take(1);
      y += *take(1);
    } else {
      put(pair[1], take(ceil_div(pair[1] * bits, 16) * 2), 1);
    }
  }
}

/// With `indices`, each index's colour is the grey of that value.
Bytes with_plain_palette(Bytes file, const BmpHeader& header, bool indices) {
  constexpr std::size_t colours = 256;
  const BmpHeader plain{.data_offset = sizeof(BmpHeader) + 4 * colours,
                        .width = header.width,
                        .height = header.height,
                        .bits = header.is_run_length_coded() ? std::uint16_t{8} : header.bits};
  const auto size = plain.data_offset + plain.rows() * plain.row_bytes();
  auto* copy = Scratch::take<std::uint8_t>(size);
  std::fill_n(copy, size, 0);
  std::memcpy(copy, &plain, sizeof(plain));
  const Bytes palette = file.first(header.data_offset).subspan(info_offset + header.info_size);
  const std::size_t entry_size = header.is_os2() ? 3 : 4;
  for (std::size_t i = 0; i < 4 * colours; ++i) {
    const auto stored = i / 4 * entry_size + i % 4;
    copy[sizeof(plain) + i] = indices ? i / 4 : stored < palette.size() ? palette[stored] : 0;
  }
  const Bytes data = file.subspan(header.data_offset);
  if (header.is_run_length_coded()) {
    expand_runs(data, header.bits, plain, copy + plain.data_offset);
  } else {
    std::copy_n(data.data(), std::min(std::ssize(data), size - plain.data_offset),
                copy + plain.data_offset);
  }
  return {copy, copy + size};
}

/// A file of colours may also have a palette, which is of no use.
Bytes without_palette(Bytes file, const BmpHeader& header) {
  const bool masks_follow = header.info_size == BmpHeader().info_size && header.compression != 0;
  const std::uint32_t offset = info_offset + header.info_size + (masks_follow ? 12 : 0);
  if (header.data_offset <= offset) return file;
  auto* copy = Scratch::take<std::uint8_t>(std::ssize(file));
  auto* end =
      std::ranges::copy(file.subspan(header.data_offset), std::copy_n(file.data(), offset, copy))
          .out;
  std::memcpy(copy + offsetof(BmpHeader, data_offset), &offset, sizeof(offset));
  return {copy, end};
}

/// stb_image widens 5 and 6 bits by repeating them, which can be a level off the nearest.
void round_narrow_values(const Pixels& pixels, Bytes file, const BmpHeader& header) {
  std::array<std::uint32_t, 3> masks{31, 31, 31};
  if (header.compression != 0 && file.size() >= sizeof(header) + sizeof(masks)) {
    std::memcpy(masks.data(), &file[sizeof(header)], sizeof(masks));
  }
  for (int c = 0; c < 3; ++c) {
    const int bits = std::clamp(std::popcount(masks.at(c)), 1, 8);
    const int top = (1 << bits) - 1;
    for (std::int64_t i = 0; i < pixels.area(); ++i) {
      std::uint8_t& value = pixels.at(c)[i * pixels.pixel_step];
      value = ((value >> (8 - bits)) * 255 + top / 2) / top;
    }
  }
}

class BmpDecoder final : public Decoder {
 public:
  explicit BmpDecoder(Bytes file) : file_(file), stored_(read_header(file)) {
    set_header({.format = "BMP"}, stored_.width, stored_.rows());
    if (stored_.is_run_length_coded()) {
      if (stored_.compression * stored_.bits != 8 || stored_.bits < 4) {
        refuse_damaged("BMP", "its compression is unknown");
      }
    } else if (std::ssize(file) - stored_.data_offset < stored_.rows() * stored_.row_bytes() - 3) {
      refuse_cut_short("BMP");  // Some writers leave out the last row's padding.
    }
  }

  Patch decode(const Request& request) override {
    const Bytes file = stored_.bits <= 8 ? with_plain_palette(file_, stored_, request.indices)
                                         : without_palette(file_, stored_);
    Extent extent{request.channels == 4 ? 4 : 3};
    const std::unique_ptr<stbi_uc, void (*)(void*)> decoded(
        stbi_load_from_memory(file.data(), static_cast<int>(file.size()), &extent.width,
                              &extent.height, nullptr, extent.channels),
        stbi_image_free);
    if (!decoded) refuse_damaged("BMP", stbi_failure_reason());
    if (extent.width != header().width || extent.height != header().height) {
      refuse_damaged("BMP", "its size is unclear");
    }
    const Pixels pixels = Pixels::interleaved(extent, DType::UInt8);
    std::copy_n(decoded.get(), pixels.bytes(), pixels.at(0));
    if (stored_.bits == 16) round_narrow_values(pixels, file_, stored_);
    return {pixels};
  }

 private:
  Bytes file_;
  BmpHeader stored_;
};

}  // namespace

std::unique_ptr<Decoder> open_bmp(Bytes file, Planes /*planes*/) {
  return std::make_unique<BmpDecoder>(file);
}

}  // namespace stoker::image
