#include <stoker/dataset/codecs/decoder.h>

#include <gif_lib.h>

#include <algorithm>
#include <array>

namespace stoker::image {
namespace {

/// The first frame.
class GifDecoder final : public Decoder {
 public:
  explicit GifDecoder(Bytes file) : rest_(file) {
    int error = 0;
    gif_.reset(DGifOpen(&rest_, read, &error));
    if (!gif_) refuse(error);
    for (GifRecordType type = UNDEFINED_RECORD_TYPE; type != IMAGE_DESC_RECORD_TYPE;) {
      // Some writers leave stray bytes between the blocks.
      require(DGifGetRecordType(gif_.get(), &type) == GIF_OK ||
                      gif_->Error == D_GIF_ERR_WRONG_RECORD
                  ? GIF_OK
                  : GIF_ERROR);
      if (type == TERMINATE_RECORD_TYPE) refuse_damaged("GIF", "it has no image");
      if (type == EXTENSION_RECORD_TYPE) read_extension();
    }
    require(DGifGetImageDesc(gif_.get()));
    const GifImageDesc& frame = gif_->Image;
    set_header({.format = "GIF", .channels = control_.TransparentColor >= 0 ? 4 : 3},
               std::max(gif_->SWidth, frame.Left + frame.Width),
               std::max(gif_->SHeight, frame.Top + frame.Height));
  }

  Patch decode(const Request& request) override {
    const Pixels indices = read_indices();
    const ColorMapObject* palette =
        gif_->Image.ColorMap != nullptr ? gif_->Image.ColorMap : gif_->SColorMap;
    if (request.indices || palette == nullptr) return {indices};
    const Pixels colours = Pixels::interleaved({4, indices.height, indices.width}, DType::UInt8);
    for (std::int64_t i = 0; i < indices.area(); ++i) {
      const int index = indices.at(0)[i];
      const GifColorType colour =
          index < palette->ColorCount ? palette->Colors[index] : GifColorType{};
      const std::uint8_t alpha = index == control_.TransparentColor ? 0 : 255;
      std::ranges::copy(std::array{colour.Red, colour.Green, colour.Blue, alpha},
                        colours.at(0) + 4 * i);
    }
    return {colours};
  }

 private:
  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int read(GifFileType* gif, GifByteType* target, int wanted) {
    Bytes& rest = *static_cast<Bytes*>(gif->UserData);
    const auto count = std::min<std::size_t>(wanted, rest.size());
    std::copy_n(rest.data(), count, target);
    rest = rest.subspan(count);
    return static_cast<int>(count);
  }

  [[noreturn]] void refuse(int error) const {
    if (rest_.empty()) refuse_cut_short("GIF");
    const char* reason = GifErrorString(error);
    refuse_damaged("GIF", reason != nullptr ? reason : "its data does not decode");
  }

  void require(int status) const {
    if (status == GIF_ERROR) refuse(gif_->Error);
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;
    require(DGifGetExtension(gif_.get(), &code, &block));
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) {
      DGifExtensionToGCB(block[0], block + 1, &control_);
    }
    while (block != nullptr) require(DGifGetExtensionNext(gif_.get(), &block));
  }

  Pixels read_indices() {
    const GifImageDesc& frame = gif_->Image;
    const Pixels indices = Pixels::interleaved({1, header().height, header().width}, DType::UInt8);
    std::fill_n(indices.at(0), indices.area(), std::max(control_.TransparentColor, 0));
    const auto read_rows = [&](int first, int step) {
      for (int y = first; y < frame.Height && frame.Width > 0; y += step) {
        require(DGifGetLine(gif_.get(), indices.at(0, frame.Top + y, frame.Left), frame.Width));
      }
    };
    read_rows(0, frame.Interlace ? 8 : 1);
    for (int step = 8; frame.Interlace && step > 1; step /= 2) read_rows(step / 2, step);
    return indices;
  }

  Bytes rest_;
  std::unique_ptr<GifFileType, Close> gif_;
  GraphicsControlBlock control_{.TransparentColor = NO_TRANSPARENT_COLOR};
};

}  // namespace

std::unique_ptr<Decoder> open_gif(Bytes file, Planes /*planes*/) {
  return std::make_unique<GifDecoder>(file);
}

}  // namespace stoker::image
