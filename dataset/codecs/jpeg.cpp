#include <stoker/dataset/codecs/jpeg_cut.h>
#include <stoker/dataset/internal/scratch.h>

#include <algorithm>
#include <cstdlib>

namespace stoker::image {
namespace {

/// JPEG files store inks inverted, so each colour is its own value darkened by the fourth.
void inks_to_rgb(Pixels& pixels) {
  for (int y = 0; y < pixels.height; ++y) {
    std::uint8_t* pixel = pixels.at(0, y);
    for (int x = 0; x < pixels.width; ++x, pixel += 4) {
      for (int c = 0; c < 3; ++c) pixel[c] = (pixel[c] * pixel[3] + 127) / 255;
    }
  }
  pixels.channels = 3;
}

class JpegDecoder final : public Decoder {
 public:
  explicit JpegDecoder(Bytes file) : jpeg_(file, 1, 1) {
    Header header{
        .format = "JPEG", .channels = jpeg_->num_components == 1 ? 1 : 3, .most_shrink = 8};
    for (const auto* marker = jpeg_->marker_list; marker != nullptr; marker = marker->next) {
      const Bytes data(marker->data, marker->data_length);
      if (!as_text(data).starts_with("Exif")) continue;
      header.orientation = exif_orientation(data);
      break;
    }
    set_header(header, jpeg_->image_width, jpeg_->image_height);
  }

  Patch decode(const Request& request) override {
    const int shrink = request.shrink;
    Rect region = with_chroma_margin(request.region, shrink);
    const Rect kept = cut_jpeg(jpeg_, {region.x * shrink, region.y * shrink, region.width * shrink,
                                       region.height * shrink});
    region.x -= kept.x / shrink;
    region.y -= kept.y / shrink;
    Patch patch = read(region, shrink, request.channels == 1 && !request.indices);
    patch.x += kept.x / shrink;
    patch.y += kept.y / shrink;
    return patch;
  }

 private:
  /// Subsampled colour is interpolated from its neighbours, which must be the same as in the whole
  /// image, and libjpeg interpolates differently where there are under three of them.
  Rect with_chroma_margin(Rect region, int shrink) {
    const int across = jpeg_->max_h_samp_factor > 1 ? 3 * jpeg_->max_h_samp_factor : 0;
    const int down = jpeg_->max_v_samp_factor > 1 ? jpeg_->max_v_samp_factor : 0;
    const int x = std::max(region.x - across, 0);
    const int y = std::max(region.y - down, 0);
    const int right = std::min<int>(region.right() + across, ceil_div(header().width, shrink));
    const int bottom = std::min<int>(region.bottom() + down, ceil_div(header().height, shrink));
    return {x, y, right - x, bottom - y};
  }

  Patch read(Rect region, int shrink, bool wants_grey) {
    const bool has_inks = jpeg_->num_components == 4;
    const bool grey =
        jpeg_->num_components == 1 || (wants_grey && jpeg_->jpeg_color_space == JCS_YCbCr);
    jpeg_->out_color_space = has_inks ? JCS_CMYK : grey ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_->scale_num = 1;
    jpeg_->scale_denom = shrink;
    jpeg_->do_block_smoothing = FALSE;  // It would make pixels depend on the crop.
    jpeg_start_decompress(jpeg_.get());

    JDIMENSION x = region.x;
    JDIMENSION width = region.width;
    jpeg_crop_scanline(jpeg_.get(), &x, &width);
    const int top = skip_towards(region.y);
    Pixels pixels = Pixels::interleaved(
        {jpeg_->output_components, region.bottom() - top, static_cast<int>(width)}, DType::UInt8);
    auto* rows = Scratch::take<JSAMPROW>(pixels.height);
    for (int y = 0; y < pixels.height; ++y) rows[y] = pixels.at(0, y);
    for (int y = 0; y < pixels.height;) {
      y += static_cast<int>(jpeg_read_scanlines(jpeg_.get(), rows + y, pixels.height - y));
    }
    if (has_inks) inks_to_rgb(pixels);
    return {pixels, static_cast<int>(x), top};
  }

  /// Skips whole rows of MCUs above `row`, and gives the row that comes next.
  int skip_towards(int row) {
    const int mcu_height =
        jpeg_->max_v_samp_factor * DCTSIZE / static_cast<int>(jpeg_->scale_denom);
    return static_cast<int>(jpeg_skip_scanlines(jpeg_.get(), row - row % mcu_height));
  }

  JpegReader jpeg_;
};

}  // namespace

std::unique_ptr<Decoder> open_jpeg(Bytes file, Planes /*planes*/) {
  return std::make_unique<JpegDecoder>(file);
}

}  // namespace stoker::image
