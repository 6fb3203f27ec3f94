#include <stoker/dataset/codecs/libtiff.h>
#include <stoker/dataset/internal/scratch.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <vector>

namespace stoker::image {
namespace {

/// The current page of a file.
class Page {
 public:
  explicit Page(const TiffReader& tiff)
      : tiff_(tiff),
        width_(tiff.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH)),
        height_(tiff.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH)),
        bits_(tiff.tag(TIFFTAG_BITSPERSAMPLE)),
        samples_(tiff.tag(TIFFTAG_SAMPLESPERPIXEL)),
        meaning_(tiff.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)) {
    check_size(width_, height_);
    const int kind = tiff.tag(TIFFTAG_SAMPLEFORMAT);
    if ((kind != SAMPLEFORMAT_UINT && kind != SAMPLEFORMAT_VOID) || bits_ == 0 || 16 % bits_ != 0) {
      fail("the TIFF file has {}-bit {} values; convert it to unsigned integers of 8 or 16 bits",
           bits_,
           kind == SAMPLEFORMAT_IEEEFP ? "floating-point"
           : kind == SAMPLEFORMAT_INT  ? "signed"
                                       : "packed");
    }
    if (samples_ > 4) {
      fail("the TIFF file has {} values a pixel, and up to 4 are read; store them as pages",
           samples_);
    }
  }

  Extent extent(int channels) const {
    return {channels, static_cast<int>(height_), static_cast<int>(width_)};
  }
  int depth() const { return bits_ == 16 ? 16 : 8; }

  bool is_grey() const {
    return meaning_ == PHOTOMETRIC_MINISBLACK || meaning_ == PHOTOMETRIC_MINISWHITE;
  }
  int channels() const {
    return samples_ % 2 == 0 && meaning_ != PHOTOMETRIC_SEPARATED ? 4
           : is_grey() && samples_ == 1                           ? 1
                                                                  : 3;
  }

  Pixels decode(bool indices) const {
    const bool is_plain = is_grey() || meaning_ == PHOTOMETRIC_RGB;
    if (indices && samples_ == 1) return read_values();
    if (!is_plain || bits_ < 8) return read_rgba(is_grey() ? 1 : 4);
    const Pixels pixels = read_values();
    if (meaning_ == PHOTOMETRIC_MINISWHITE && samples_ == 1) {
      for (auto& byte : std::span(pixels.data, pixels.bytes())) byte = ~byte;
    }
    return pixels;
  }

 private:
  /// libtiff's own conversion, which knows palettes, inks and YCbCr, but gives only 8 bits.
  Pixels read_rgba(int channels) const {
    Pixels pixels = Pixels::interleaved(extent(4), DType::UInt8);
    tiff_.require(TIFFReadRGBAImageOriented(tiff_.get(), width_, height_,
                                            pixels.at<std::uint32_t>(0),
                                            tiff_.tag(TIFFTAG_ORIENTATION), 1) != 0);
    pixels.channels = channels;
    return pixels;
  }

  /// The values as they are stored, from strips or tiles, of whole pixels or of one channel each.
  Pixels read_values() const {
    TIFF* tiff = tiff_.get();
    const bool tiled = TIFFIsTiled(tiff) != 0;
    const std::int64_t across = tiled ? tiff_.tag<std::uint32_t>(TIFFTAG_TILEWIDTH) : width_;
    const std::int64_t down =
        tiled ? tiff_.tag<std::uint32_t>(TIFFTAG_TILELENGTH)
              : std::min(tiff_.tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), height_);
    check_size(across, down);
    const int together = tiff_.tag(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG ? samples_ : 1;
    const auto row_bytes = ceil_div(across * together * bits_, 8);
    const Pixels pixels = Pixels::interleaved(extent(samples_), dtype_for_depth(bits_));
    const Scratch scratch;
    auto* piece = Scratch::take<std::uint8_t>(row_bytes * down);
    std::uint32_t number = 0;
    for (int channel = 0; channel < samples_; channel += together) {
      for (int top = 0; top < pixels.height; top += static_cast<int>(down)) {
        for (int left = 0; left < pixels.width; left += static_cast<int>(across)) {
          const auto rows = std::min<std::int64_t>(down, pixels.height - top);
          const auto read = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
          tiff_.require(read(tiff, number++, piece, row_bytes * down) >= row_bytes * rows);
          const auto count = std::min<std::int64_t>(across, pixels.width - left) * together;
          for (int y = 0; y < rows; ++y) {
            copy_values(piece + y * row_bytes, count, pixels, channel, top + y, left,
                        samples_ / together);
          }
        }
      }
    }
    return pixels;
  }

  void copy_values(const std::uint8_t* from, std::int64_t count, const Pixels& to, int channel,
                   int y, int x, int step) const {
    const auto copy = [&]<class T>(T* values, const auto& value_at) {
      for (std::int64_t i = 0; i < count; ++i) values[i * step] = value_at(i);
    };
    if (bits_ == 16) {
      copy(to.at<std::uint16_t>(channel, y, x),
           [=](auto i) { return reinterpret_cast<const std::uint16_t*>(from)[i]; });
    } else if (bits_ == 8) {
      copy(to.at(channel, y, x), [=](auto i) { return from[i]; });
    } else {
      copy(to.at(channel, y, x), [&](auto i) { return packed_value(from, i, bits_); });
    }
  }

  const TiffReader& tiff_;
  std::uint32_t width_;
  std::uint32_t height_;
  int bits_;
  int samples_;
  int meaning_;
};

class TiffDecoder final : public Decoder {
 public:
  TiffDecoder(Bytes file, Planes planes) : tiff_(file) {
    std::vector<toff_t> pages;
    do {  // Thumbnails and transparency masks are no pages.
      const auto kind = tiff_.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE);
      if ((kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
        pages.push_back(TIFFCurrentDirOffset(tiff_.get()));
      }
    } while (TIFFReadDirectory(tiff_.get()) != 0);
    if (pages.empty()) refuse_damaged("TIFF", "it has no full-size image");
    if (planes.empty() && pages.size() > 1) {
      fail("the TIFF file has {} pages; say which planes to read, as in --planes 0 or --planes 0,1",
           pages.size());
    }
    for (const int plane : planes) {
      if (plane >= std::ssize(pages)) {
        fail("the TIFF file has no plane {}; its last is {}", plane, pages.size() - 1);
      }
      chosen_.push_back(pages[plane]);
    }
    if (planes.empty()) chosen_ = pages;
    const Page first = page(0);
    set_header({.format = "TIFF",
                .depth = first.depth(),
                .channels = first.channels(),
                .orientation = tiff_.tag(TIFFTAG_ORIENTATION)},
               first.extent(1).width, first.extent(1).height);
  }

  Patch decode(const Request& request) override {
    if (chosen_.size() == 1) return {page(0).decode(request.indices)};
    const Pixels stack =
        Pixels::planar({static_cast<int>(chosen_.size()), header().height, header().width},
                       dtype_for_depth(header().depth));
    for (int c = 0; c < stack.channels; ++c) {
      const Scratch scratch;
      const Pixels plane = page(c).decode(false);
      if (plane.pixel_step != 1 || plane.dtype != stack.dtype || plane.height != stack.height ||
          plane.width != stack.width) {
        fail("several planes must be grey pages of one size and depth, of 8 or 16 bits");
      }
      std::copy_n(plane.data, plane.bytes(), stack.data + c * plane.bytes());
    }
    return {stack};
  }

 private:
  Page page(int plane) const {
    tiff_.require(TIFFSetSubDirectory(tiff_.get(), chosen_[plane]) != 0);
    return Page(tiff_);
  }

  TiffReader tiff_;
  std::vector<toff_t> chosen_;
};

}  // namespace

std::unique_ptr<Decoder> open_tiff(Bytes file, Planes planes) {
  return std::make_unique<TiffDecoder>(file, planes);
}

}  // namespace stoker::image
