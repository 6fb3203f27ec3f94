#pragma once

#include <stoker/dataset/image.h>
#include <stoker/dataset/pixels/pixels.h>

#include <memory>
#include <span>
#include <string_view>

namespace stoker::image {

using Bytes = std::span<const std::uint8_t>;

/// The type that holds values of this many bits.
inline DType dtype_for_depth(int bits) { return bits == 16 ? DType::UInt16 : DType::UInt8; }

/// Sizes are as stored, before the orientation is applied.
struct Header {
  std::string_view format;
  int width = 0;
  int height = 0;
  int depth = 8;
  int channels = 3;     // As in `ImageInfo`.
  int orientation = 1;  // EXIF's, from 1 to 8.
  int most_shrink = 1;  // The decoder can divide the size by any power of two up to this.

  Header as_wanted(bool use_exif) const {
    Header header = *this;
    if (!use_exif && format != "TIFF") header.orientation = 1;
    return header;
  }
  bool is_sideways() const { return orientation >= 5; }
  int upright_width() const { return is_sideways() ? height : width; }
  int upright_height() const { return is_sideways() ? width : height; }
};

struct Request {
  Rect region;  // In the shrunken image.
  int shrink = 1;
  int channels = 3;      // A hint: the decoder may give what the file holds.
  bool indices = false;  // A palette's indices and narrow greys are wanted as they are stored.
};

/// Decoded pixels that cover a region, and where their corner lies in the shrunken image.
/// They are interleaved grey, grey and alpha, RGB or RGBA, or else planes that were asked for.
struct Patch {
  Pixels pixels;
  int x = 0;
  int y = 0;
};

/// One image file whose header has been read. Its bytes must outlive this. A pixel's value never
/// depends on the region that it was decoded in.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  const Header& header() const { return header_; }
  /// Into scratch. A decoder is used once.
  virtual Patch decode(const Request& request) = 0;

 protected:
  /// Throws past the pixel limit.
  void set_header(Header header, std::int64_t width, std::int64_t height);

 private:
  Header header_;
};

using Planes = std::span<const int>;

/// Goes by the content. Throws if it is in no known format.
std::unique_ptr<Decoder> open_decoder(std::span<const std::byte> file, Planes planes = {});
bool looks_like_image(std::span<const std::byte> file);
/// Such as "jpg" or "JPEG", with no dot.
bool is_image_extension(std::string_view extension);
/// The usual extension of a file with this content.
std::string_view extension_for(std::span<const std::byte> file);

std::unique_ptr<Decoder> open_jpeg(Bytes file, Planes planes);
std::unique_ptr<Decoder> open_png(Bytes file, Planes planes);
std::unique_ptr<Decoder> open_webp(Bytes file, Planes planes);
std::unique_ptr<Decoder> open_bmp(Bytes file, Planes planes);
std::unique_ptr<Decoder> open_gif(Bytes file, Planes planes);
std::unique_ptr<Decoder> open_tiff(Bytes file, Planes planes);

[[noreturn]] void refuse_damaged(std::string_view format, std::string_view reason);
[[noreturn]] void refuse_cut_short(std::string_view format);

/// From EXIF data, with or without its "Exif" prefix. It is 1 if there is none.
int exif_orientation(Bytes exif);

/// Value `i` of a row that packs values of 1, 2 or 4 bits, highest first.
inline std::uint8_t packed_value(const std::uint8_t* row, std::int64_t i, int bits) {
  return row[i * bits / 8] >> (8 - bits - i * bits % 8) & ((1 << bits) - 1);
}

inline Bytes as_octets(std::span<const std::byte> file) {
  return {reinterpret_cast<const std::uint8_t*>(file.data()), file.size()};
}

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace stoker::image
