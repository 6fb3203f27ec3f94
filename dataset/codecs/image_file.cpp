#include <stoker/dataset/codecs/image_file.h>
#include <stoker/dataset/internal/stages.h>
#include <stoker/dataset/pixels/colour.h>
#include <stoker/device/internal/fail.h>

namespace stoker::image {
namespace {

template <class To, class From, class Convert>
Pixels converted(const Pixels& from, const Convert& convert) {
  const Pixels to = Pixels::planar(from, dtype_of<To>);
  for (int c = 0; c < from.channels; ++c) {
    for (int y = 0; y < from.height; ++y) {
      const From* source = from.at<From>(c, y);
      To* target = to.at<To>(c, y);
      const auto step = from.pixel_step;
      for (int x = 0, width = from.width; x < width; ++x) target[x] = convert(source[x * step]);
    }
  }
  return to;
}

Pixels with_depth(const Pixels& pixels, DType dtype, bool clip_grey) {
  if (pixels.dtype == dtype) return pixels;
  if (dtype == DType::UInt8 && clip_grey && pixels.channels == 1) {
    return converted<std::uint8_t, std::uint16_t>(pixels, [](int v) { return std::min(v, 255); });
  }
  if (dtype == DType::UInt8) {
    return converted<std::uint8_t, std::uint16_t>(pixels, [](int v) { return v >> 8; });
  }
  return converted<std::uint16_t, std::uint8_t>(pixels, [](int v) { return v * 257; });
}

/// From grey, grey and alpha, or RGB.
Pixels with_alpha(const Pixels& pixels) {
  const Pixels rgba = Pixels::planar({4, pixels.height, pixels.width}, pixels.dtype);
  visit_pixel_type(pixels.dtype, [&]<class T>(T) {
    for (int c = 0; c < 4; ++c) {
      const int source = c == 3 ? 1 : pixels.channels == 3 ? c : 0;
      const bool is_opaque = c == 3 && pixels.channels != 2;
      for (int y = 0; y < pixels.height; ++y) {
        for (int x = 0; x < pixels.width; ++x) {
          *rgba.at<T>(c, y, x) = is_opaque ? white<T> : *pixels.at<T>(source, y, x);
        }
      }
    }
  });
  return rgba;
}

/// Alpha is dropped, not blended, as in Pillow.
Pixels with_channels(Pixels pixels, int channels) {
  if (pixels.channels == channels) return pixels;
  if (channels == 4) return with_alpha(pixels);
  if (pixels.channels <= 2) {
    pixels.channel_step = 0;
  } else if (channels == 1) {
    return to_grey(with_channels(pixels, 3));
  }
  pixels.channels = channels;
  return pixels;
}

Pixels as_mask(Pixels pixels, DType dtype) {
  visit_pixel_type(pixels.dtype, [&]<class T>(T) {
    for (int y = 0; pixels.channels >= 3 && y < pixels.height; ++y) {
      for (int x = 0; x < pixels.width; ++x) {
        if (*pixels.at<T>(0, y, x) == *pixels.at<T>(1, y, x) &&
            *pixels.at<T>(0, y, x) == *pixels.at<T>(2, y, x)) {
          continue;
        }
        fail(
            "its mask has colours; save it with a palette, or with each pixel's class as a grey "
            "value");
      }
    }
  });
  pixels.channels = 1;
  if (pixels.dtype == dtype) return pixels;
  if (dtype == DType::UInt16) {
    return converted<std::uint16_t, std::uint8_t>(pixels, [](int v) { return v; });
  }
  return converted<std::uint8_t, std::uint16_t>(pixels, [](int v) {
    if (v > 255) {
      fail("its mask has the class {}, and the first mask has only 8 bits; save them all with 16",
           v);
    }
    return v;
  });
}

}  // namespace

Field mask_field(std::span<const std::byte> first_mask) {
  return {
      "mask", dtype_for_depth(open_decoder(first_mask)->header().depth), {Field::any, Field::any}};
}

ImageFile::ImageFile(std::span<const std::byte> file, Wanted wanted, Planes planes)
    : wanted_(wanted) {
  const InStage decoding(Stage::Decoding);
  decoder_ = open_decoder(file, planes);
  header_ = decoder_->header().as_wanted(wanted.use_exif);
}

ImageFile::ImageFile(const Header& header, int shrink, const Pixels& whole)
    : header_(header), wanted_{whole.channels, whole.dtype}, shrink_(shrink), whole_(whole) {}

Extent ImageFile::extent() const {
  return {wanted_.channels, static_cast<int>(ceil_div(header_.height, shrink_)),
          static_cast<int>(ceil_div(header_.width, shrink_))};
}

Pixels ImageFile::decode(Rect region) {
  const InStage decoding(Stage::Decoding);
  const Patch patch = decoder_->decode({region, shrink_, wanted_.channels, wanted_.is_mask});
  const Pixels pixels =
      patch.pixels.cropped({region.x - patch.x, region.y - patch.y, region.width, region.height});
  if (wanted_.is_mask) return as_mask(pixels, wanted_.dtype);
  return with_channels(with_depth(pixels, wanted_.dtype, wanted_.clip_grey), wanted_.channels);
}

Pixels ImageFile::part(Rect region) {
  return whole_.data != nullptr ? whole_.cropped(region) : decode(region);
}

const Pixels& ImageFile::whole() {
  if (whole_.data == nullptr) whole_ = decode({0, 0, extent().width, extent().height});
  return whole_;
}

}  // namespace stoker::image
