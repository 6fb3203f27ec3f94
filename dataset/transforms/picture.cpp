#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/transforms/normalizer.h>
#include <stoker/dataset/transforms/picture.h>

namespace stoker::image {
namespace {

const Normalize unit_range{{0}, {1}};

}  // namespace

Picture::Picture(const Pixels& pixels)
    : source_(pixels), across_(pixels.width), down_(pixels.height) {}

Picture::Picture(ImageFile& file)
    : file_(&file),
      source_{file.extent(), file.wanted().dtype},
      is_sideways_(file.header().is_sideways()),
      across_(file.header().upright_width()),
      down_(file.header().upright_height()) {
  const int turn = (file.header().orientation - 1) % 4;
  if (turn == 1 || turn == 2) flip_across();
  if (turn == 2 || turn == 3) flip_down();
}

void Picture::crop(Rect region) {
  const bool pads =
      region.x < 0 || region.y < 0 || region.right() > width() || region.bottom() > height();
  if (pads && normalize_ != nullptr) edit();
  across_.crop(region.x, region.width);
  down_.crop(region.y, region.height);
}

void Picture::resize(Size size, Interpolation interpolation) {
  if (size == Size(height(), width())) return;
  if (normalize_ != nullptr || !across_.can_resize() || !down_.can_resize()) edit();
  across_.resize(size.width, interpolation);
  down_.resize(size.height, interpolation);
}

void Picture::normalize(const Normalize& normalize) { normalize_ = &normalize; }

void Picture::make_float() {
  if (dtype() != DType::Float32) normalize_ = &unit_range;
}

Pixels Picture::edit() {
  if (!owns_source_ || normalize_ != nullptr || !across_.is_identity(source_.width) ||
      !down_.is_identity(source_.height)) {
    check_size(width(), height());
    const Pixels pixels = Pixels::planar(extent(), dtype());
    write(pixels);
    replace(pixels);
  }
  return source_;
}

void Picture::replace(const Pixels& pixels) {
  *this = Picture(pixels);
  owns_source_ = true;
}

void Picture::write(const Pixels& target, bool past_cache) {
  const Scratch scratch;
  const int shrink = file_ != nullptr ? file_->shrink() : 1;
  const Taps rows = (is_sideways_ ? across_ : down_).taps(shrink);
  const Taps columns = (is_sideways_ ? down_ : across_).taps(shrink);
  const Rect region{columns.begin, rows.begin, columns.end - columns.begin, rows.end - rows.begin};
  const Levels levels = normalize_ != nullptr
                            ? Normalizer::levels(*normalize_, source_.dtype, source_.channels)
                            : Levels{};
  resample(file_ != nullptr ? file_->part(region) : source_.cropped(region), rows, columns, levels,
           is_sideways_ ? target.transposed() : target, past_cache);
  if (source_.dtype == DType::Float32) clear_padding(target, levels);
}

/// Padding is a pixel at the edge times 0, which is not 0 if that is NaN or infinite.
void Picture::clear_padding(const Pixels& target, const Levels& levels) const {
  const auto [down, across] = frames();
  const Pixels zero = Pixels::planar({source_.channels, 1, 1}, DType::Float32);
  std::fill_n(zero.at<float>(0), zero.count(), 0.0F);
  const auto taps = [](int length) {
    Axis axis(1);
    axis.crop(1, length);
    return axis.taps();
  };
  for (const Rect strip :
       {Rect{0, 0, width(), down.begin}, Rect{0, down.end, width(), height() - down.end},
        Rect{0, 0, across.begin, height()}, Rect{across.end, 0, width() - across.end, height()}}) {
    if (strip.width == 0 || strip.height == 0) continue;
    resample(zero, taps(strip.height), taps(strip.width), levels, target.cropped(strip), false);
  }
}

}  // namespace stoker::image
