#include <stoker/dataset/codecs/decoder.h>

#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>

namespace stoker::image {
namespace {

class WebpDecoder final : public Decoder {
 public:
  explicit WebpDecoder(Bytes file) : file_{file.data(), file.size()} {
    const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> parts(WebPDemux(&file_),
                                                                     WebPDemuxDelete);
    if (!parts) refuse_damaged("WebP", "it is cut short, or its parts do not fit together");
    const auto features = WebPDemuxGetI(parts.get(), WEBP_FF_FORMAT_FLAGS);
    Header header{.format = "WebP", .channels = (features & ALPHA_FLAG) != 0 ? 4 : 3};
    if (WebPChunkIterator exif; WebPDemuxGetChunk(parts.get(), "EXIF", 1, &exif) != 0) {
      header.orientation = exif_orientation({exif.chunk.bytes, exif.chunk.size});
    }
    set_header(header, WebPDemuxGetI(parts.get(), WEBP_FF_CANVAS_WIDTH),
               WebPDemuxGetI(parts.get(), WEBP_FF_CANVAS_HEIGHT));
    is_animated_ = (features & ANIMATION_FLAG) != 0;
  }

  Patch decode(const Request& request) override {
    if (is_animated_) return {first_frame()};
    // A crop starts on an even pixel, and its colours are interpolated from their neighbours.
    constexpr int margin = 2;
    const int x = std::max(request.region.x - margin, 0) & ~1;
    const int y = std::max(request.region.y - margin, 0) & ~1;
    const Pixels pixels =
        Pixels::interleaved({request.channels == 4 ? 4 : 3,
                             std::min(request.region.bottom() + margin, header().height) - y,
                             std::min(request.region.right() + margin, header().width) - x},
                            DType::UInt8);
    WebPDecoderConfig config;
    WebPInitDecoderConfig(&config);
    config.options.use_cropping = 1;
    config.options.crop_left = x;
    config.options.crop_top = y;
    config.options.crop_width = pixels.width;
    config.options.crop_height = pixels.height;
    config.output.colorspace = pixels.channels == 4 ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = {pixels.at(0), static_cast<int>(pixels.row_step),
                            static_cast<std::size_t>(pixels.bytes())};
    if (WebPDecode(file_.bytes, file_.size, &config) != VP8_STATUS_OK) {
      refuse_damaged("WebP", "its data does not decode");
    }
    return {pixels, x, y};
  }

 private:
  Pixels first_frame() const {
    const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> frames(
        WebPAnimDecoderNew(&file_, nullptr), WebPAnimDecoderDelete);
    std::uint8_t* canvas = nullptr;
    int time = 0;
    if (!frames || WebPAnimDecoderGetNext(frames.get(), &canvas, &time) == 0) {
      refuse_damaged("WebP", "its first frame does not decode");
    }
    const Pixels pixels = Pixels::interleaved({4, header().height, header().width}, DType::UInt8);
    std::copy_n(canvas, pixels.bytes(), pixels.at(0));
    return pixels;
  }

  WebPData file_;
  bool is_animated_ = false;
};

}  // namespace

std::unique_ptr<Decoder> open_webp(Bytes file, Planes /*planes*/) {
  return std::make_unique<WebpDecoder>(file);
}

}  // namespace stoker::image
