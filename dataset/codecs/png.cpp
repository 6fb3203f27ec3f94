#include <stoker/dataset/codecs/encode.h>
#include <stoker/dataset/codecs/png_chunks.h>
#include <stoker/dataset/internal/scratch.h>
#include <stoker/device/internal/fail.h>

#include <spng.h>

#include <array>

namespace stoker::image {
namespace {

using Context = std::unique_ptr<spng_ctx, void (*)(spng_ctx*)>;

Context make_context(int flags) {
  Context context(spng_ctx_new(flags), spng_ctx_free);
  if (!context) throw std::bad_alloc();
  return context;
}

void require(int status) {
  if (status == SPNG_EMEM) throw std::bad_alloc();
  if (status != SPNG_OK) refuse_damaged("PNG", spng_strerror(status));
}

Context open_context(Bytes file) {
  constexpr std::size_t most_metadata = 64 << 20;
  Context context = make_context(0);
  require(spng_set_chunk_limits(context.get(), most_metadata, most_metadata));
  require(spng_set_png_buffer(context.get(), file.data(), file.size()));
  return context;
}

/// One byte for each value of fewer than eight bits.
Pixels unpack(const std::uint8_t* packed, std::int64_t row_bytes, Extent extent, int bits) {
  const Pixels values = Pixels::interleaved(extent, DType::UInt8);
  for (int y = 0; y < extent.height; ++y) {
    for (int x = 0; x < extent.width; ++x) {
      *values.at(0, y, x) = packed_value(packed + y * row_bytes, x, bits);
    }
  }
  return values;
}

class PngDecoder final : public Decoder {
 public:
  explicit PngDecoder(Bytes file)
      : file_(file), chunks_(find_png_chunks(file)), context_(open_context(file)) {
    require(spng_get_ihdr(context_.get(), &ihdr_));
    set_header({.format = "PNG",
                .depth = ihdr_.bit_depth == 16 ? 16 : 8,
                .channels = ihdr_.color_type >= SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ||
                                    !chunks_.transparency.empty()
                                ? 4
                            : ihdr_.color_type == SPNG_COLOR_TYPE_GRAYSCALE ? 1
                                                                            : 3,
                .orientation = chunks_.exif.empty() ? 1 : exif_orientation(chunks_.exif)},
               ihdr_.width, ihdr_.height);
  }

  Patch decode(const Request& request) override {
    const auto [format, channels] = choose_format(request);
    if (ihdr_.interlace_method == SPNG_INTERLACE_NONE) {
      keep_corner(request.region.right(), request.region.bottom());
    }
    const Extent extent{channels, static_cast<int>(ihdr_.height), static_cast<int>(ihdr_.width)};
    std::size_t bytes = 0;
    require(spng_decoded_image_size(context_.get(), format, &bytes));
    const auto row_bytes = static_cast<std::int64_t>(bytes / ihdr_.height);
    std::byte* rows = Scratch::take(row_bytes * extent.height);
    require(spng_decode_image(context_.get(), rows, bytes, format,
                              request.channels == 4 ? SPNG_DECODE_TRNS : 0));
    if (format == SPNG_FMT_PNG && ihdr_.bit_depth < 8) {
      return {unpack(reinterpret_cast<std::uint8_t*>(rows), row_bytes, extent, ihdr_.bit_depth)};
    }
    return {Pixels::interleaved(extent, dtype_for_depth(header().depth), rows)};
  }

 private:
  int stored_channels() const {
    if (ihdr_.color_type == SPNG_COLOR_TYPE_INDEXED) return 1;
    return 1 + (ihdr_.color_type & SPNG_COLOR_TYPE_TRUECOLOR) + (ihdr_.color_type >= 4 ? 1 : 0);
  }

  std::pair<spng_format, int> choose_format(const Request& request) const {
    if (request.channels == 4) return {header().depth == 16 ? SPNG_FMT_RGBA16 : SPNG_FMT_RGBA8, 4};
    if (!request.indices && ihdr_.color_type == SPNG_COLOR_TYPE_INDEXED) return {SPNG_FMT_RGB8, 3};
    if (!request.indices && ihdr_.bit_depth < 8) return {SPNG_FMT_G8, 1};
    return {SPNG_FMT_PNG, stored_channels()};
  }

  /// If libdeflate objects to the data, spng gets the file as it is, and has the last word.
  void keep_corner(int width, int height) {
    const int bits = stored_channels() * ihdr_.bit_depth;
    const Bytes corner = inflate_corner(file_, chunks_, {header().width, header().height, bits},
                                        {width, height, bits});
    if (corner.empty()) return;
    context_ = open_context(corner);
    require(spng_set_crc_action(context_.get(), SPNG_CRC_USE, SPNG_CRC_USE));
    require(spng_get_ihdr(context_.get(), &ihdr_));
  }

  Bytes file_;
  PngChunks chunks_;
  Context context_;
  spng_ihdr ihdr_{};
};

}  // namespace

std::unique_ptr<Decoder> open_png(Bytes file, Planes /*planes*/) {
  return std::make_unique<PngDecoder>(file);
}

std::string encode_png(const Pixels& pixels) {
  if (is_floating(pixels.dtype) || !is_pixel_type(pixels.dtype) || pixels.channels > 4) {
    fail("a PNG file holds up to 4 channels of uint8 or uint16, and the image is {} {}",
         pixels.dtype, pixels.shape());
  }
  constexpr std::array<std::uint8_t, 4> colour_types{
      SPNG_COLOR_TYPE_GRAYSCALE, SPNG_COLOR_TYPE_GRAYSCALE_ALPHA, SPNG_COLOR_TYPE_TRUECOLOR,
      SPNG_COLOR_TYPE_TRUECOLOR_ALPHA};
  spng_ihdr ihdr{
      static_cast<std::uint32_t>(pixels.width), static_cast<std::uint32_t>(pixels.height),
      static_cast<std::uint8_t>(8 * size_of(pixels.dtype)), colour_types.at(pixels.channels - 1)};
  const Context context = make_context(SPNG_CTX_ENCODER);
  std::string file;
  const auto append = [](spng_ctx* /*context*/, void* target, void* data, std::size_t size) {
    static_cast<std::string*>(target)->append(static_cast<const char*>(data), size);
    return 0;
  };
  require(spng_set_png_stream(context.get(), append, &file));
  require(spng_set_ihdr(context.get(), &ihdr));
  require(spng_encode_image(context.get(), pixels.data, pixels.bytes(), SPNG_FMT_PNG,
                            SPNG_ENCODE_FINALIZE));
  return file;
}

}  // namespace stoker::image
