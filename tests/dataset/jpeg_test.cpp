#include <stoker/dataset/codecs/jpeg_cut.h>
#include <stoker/dataset/internal/scratch.h>

#include "support/support.h"

#include <cstdlib>

namespace stoker::test {
namespace {

using image::Rect;

/// A JPEG file of noise and flat bands, with random settings.
std::vector<std::byte> random_jpeg(Random& random) {
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* memory = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &memory, &size);
  jpeg.image_width = 1 + random.below(400);
  jpeg.image_height = 1 + random.below(300);
  jpeg.in_color_space =
      std::array{JCS_GRAYSCALE, JCS_RGB, JCS_RGB, JCS_RGB, JCS_CMYK}[random.below(5)];
  jpeg.input_components = jpeg.in_color_space == JCS_GRAYSCALE ? 1
                          : jpeg.in_color_space == JCS_RGB     ? 3
                                                               : 4;
  jpeg_set_defaults(&jpeg);
  if (jpeg.in_color_space == JCS_RGB && random.below(6) == 0) jpeg_set_colorspace(&jpeg, JCS_RGB);
  jpeg_set_quality(&jpeg, 60 + static_cast<int>(random.below(41)), TRUE);
  jpeg.comp_info[0].h_samp_factor = 1 + static_cast<int>(random.below(4));
  jpeg.comp_info[0].v_samp_factor =
      jpeg.comp_info[0].h_samp_factor > 2 ? 1 : 1 + static_cast<int>(random.below(2));
  jpeg.optimize_coding = static_cast<boolean>(random.below(2));
  jpeg.restart_interval = random.below(2) * random.below(random.below(2) == 0 ? 6 : 70);
  if (random.below(8) == 0) jpeg_simple_progression(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  std::vector<JSAMPLE> row(jpeg.image_width * jpeg.input_components);
  const auto noise = 8 + random.below(120);
  while (jpeg.next_scanline < jpeg.image_height) {
    for (std::size_t x = 0; x < row.size(); ++x) {
      row[x] = x / 9 + (jpeg.next_scanline % 64 < 16 ? 0 : random.below(noise));
    }
    JSAMPROW start = row.data();
    jpeg_write_scanlines(&jpeg, &start, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  const auto bytes = std::as_bytes(std::span(memory, size));
  std::vector file(bytes.begin(), bytes.end());
  std::free(memory);
  return file;
}

Rect random_part(int width, int height, Random& random) {
  const auto x = static_cast<int>(random.below(width));
  const auto y = static_cast<int>(random.below(height));
  return {x, y, 1 + static_cast<int>(random.below(width - x)),
          1 + static_cast<int>(random.below(height - y))};
}

std::vector<std::uint8_t> values_in(const image::Patch& patch, Rect region) {
  std::vector<std::uint8_t> values;
  for (int y = region.y; y < region.bottom(); ++y) {
    const auto* row = patch.pixels.at(0, y - patch.y, region.x - patch.x);
    values.insert(values.end(), row, row + region.width * patch.pixels.pixel_step);
  }
  return values;
}

TEST_CASE("any part of any JPEG, at any scale, has the pixels of the whole") {
  Random random(1);
  int cut = 0;
  for (int trial = 0; trial < 400; ++trial) {
    CAPTURE(trial);
    const Scratch scratch;
    const auto file = random_jpeg(random);
    const int shrink = 1 << random.below(4);
    const image::Header header = image::open_decoder(file)->header();
    const auto width = static_cast<int>(ceil_div(header.width, shrink));
    const auto height = static_cast<int>(ceil_div(header.height, shrink));
    const auto whole = image::open_decoder(file)->decode({{0, 0, width, height}, shrink});
    for (int part = 0; part < 8; ++part) {
      const Rect region = random_part(width, height, random);
      REQUIRE(values_in(image::open_decoder(file)->decode({region, shrink}), region) ==
              values_in(whole, region));
    }
    image::JpegReader reader({reinterpret_cast<const std::uint8_t*>(file.data()), file.size()}, 1,
                             1);
    cut += cut_jpeg(reader, random_part(header.width, header.height, random)).y > 0 ? 1 : 0;
  }
  CHECK(cut > 100);  // Or else this would test libjpeg alone.
}

TEST_CASE("a part of a damaged JPEG fails only if the whole does, and else has its pixels") {
  Random random(2);
  int sound = 0;
  for (int trial = 0; trial < 600; ++trial) {
    CAPTURE(trial);
    const Scratch scratch;
    auto file = random_jpeg(random);
    const image::Header header = image::open_decoder(file)->header();
    const auto start = std::ssize(file) / 2 + random.below(std::ssize(file) / 2);
    const auto end = std::min(start + 1 + random.below(4), std::ssize(file) - 2);
    for (auto at = start; at < end && std::ssize(file) > 2000; ++at) {
      file[at] = static_cast<std::byte>(random.bits() | random.bits());
    }
    image::Patch whole;
    const bool is_sound =
        error_of([&] {
          whole = image::open_decoder(file)->decode({{0, 0, header.width, header.height}});
        }) == "no error";
    sound += is_sound ? 1 : 0;
    for (int part = 0; part < 4; ++part) {
      const Rect region = random_part(header.width, header.height, random);
      image::Patch patch;
      const auto error = error_of([&] { patch = image::open_decoder(file)->decode({region}); });
      if (!is_sound) continue;
      REQUIRE(error == "no error");
      REQUIRE(values_in(patch, region) == values_in(whole, region));
    }
  }
  CHECK(sound > 100);
  CHECK(sound < 550);
}

}  // namespace
}  // namespace stoker::test
