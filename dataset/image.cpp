#include <stoker/dataset/codecs/encode.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/transforms/picture.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

namespace stoker {

using image::Pixels;

Field ImageOptions::field() const {
  constexpr std::size_t most_planes = 1024;
  if (channels != 1 && channels != 3 && channels != 4) {
    fail("images have 1, 3 or 4 channels, not {}", channels);
  }
  if (depth != 8 && depth != 16) fail("images have a depth of 8 or 16 bits, not {}", depth);
  if (planes.size() > most_planes ||
      std::ranges::any_of(planes, [](int plane) { return plane < 0; })) {
    fail("planes count from 0, and up to {} can be read", most_planes);
  }
  return {"image",
          image::dtype_for_depth(depth),
          {planes.size() > 1 ? std::ssize(planes) : channels, Field::any, Field::any}};
}

ImageInfo read_image_info(std::span<const std::byte> file, const ImageOptions& options) {
  options.field();
  const image::Header header =
      image::open_decoder(file, options.planes)->header().as_wanted(options.use_exif);
  return {header.format, header.upright_height(), header.upright_width(), header.depth,
          header.channels};
}

Tensor decode_image(std::span<const std::byte> file, const ImageOptions& options) {
  const Scratch scratch;
  const Field field = options.field();
  image::ImageFile opened(
      file, {field.channels(), field.dtype, false, options.use_exif, options.clip_grey},
      options.planes);
  image::Picture picture(opened);
  Tensor result = empty(picture.extent().shape(), field.dtype);
  picture.write(Pixels::planar(picture.extent(), field.dtype, result.bytes().data()));
  return result;
}

std::string png_of(const Tensor& image) {
  if (image.rank() != 3) fail("a PNG takes C x H x W, and got {}", image.shape());
  const auto extent = image::Extent::of(image.shape());
  const Tensor rows = image.to(Device()).permute({1, 2, 0}).contiguous();
  return encode_png(Pixels::interleaved(extent, image.dtype(), rows.bytes().data()));
}

void save_png(const std::filesystem::path& path, const Tensor& image) {
  AtomicFile file(path);
  file.write(png_of(image));
  file.commit();
}

}  // namespace stoker
