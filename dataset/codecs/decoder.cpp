#include <stoker/dataset/codecs/decoder.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <array>

namespace stoker::image {
namespace {

using namespace std::string_view_literals;

struct Codec {
  std::array<std::string_view, 5> extensions;
  std::array<std::string_view, 4> signatures;  // How a file starts; '?' is any byte.
  std::unique_ptr<Decoder> (*open)(Bytes, Planes);
};

constexpr std::array<Codec, 6> codecs{{
    {{"jpg", "jpeg", "jpe", "jfif", "mpo"}, {"\xff\xd8\xff"}, open_jpeg},
    {{"png"}, {"\x89PNG\r\n\x1a\n"}, open_png},
    {{"webp"}, {"RIFF????WEBP"}, open_webp},
    {{"bmp"}, {"BM?????????????\0\0\0"sv}, open_bmp},
    {{"gif"}, {"GIF87a", "GIF89a"}, open_gif},
    {{"tif", "tiff"}, {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}, open_tiff},
}};

const Codec* find_codec(std::span<const std::byte> file) {
  const auto fits = [text = as_text(as_octets(file))](std::string_view signature) {
    return !signature.empty() && std::ranges::equal(signature, text.substr(0, signature.size()),
                                                    [](char wanted, char found) {
                                                      return wanted == '?' || wanted == found;
                                                    });
  };
  const auto* codec = std::ranges::find_if(
      codecs, [&](const Codec& c) { return std::ranges::any_of(c.signatures, fits); });
  return codec != codecs.end() ? codec : nullptr;
}

const Codec& require_codec(std::span<const std::byte> file) {
  if (file.empty()) fail("the file is empty");
  const Codec* codec = find_codec(file);
  if (codec == nullptr) fail("the file holds no JPEG, PNG, WebP, BMP, GIF or TIFF image");
  return *codec;
}

}  // namespace

void Decoder::set_header(Header header, std::int64_t width, std::int64_t height) {
  check_size(width, height);
  header_ = header;
  header_.width = static_cast<int>(width);
  header_.height = static_cast<int>(height);
  if (header.orientation < 1 || header.orientation > 8) header_.orientation = 1;
}

void refuse_damaged(std::string_view format, std::string_view reason) {
  fail("the {} file is damaged: {}", format, reason);
}

void refuse_cut_short(std::string_view format) { fail("the {} file is cut short", format); }

std::unique_ptr<Decoder> open_decoder(std::span<const std::byte> file, Planes planes) {
  const Codec& codec = require_codec(file);
  if (codec.open != open_tiff && (planes.size() > 1 || (planes.size() == 1 && planes[0] != 0))) {
    fail("only a TIFF file has planes other than 0, and this is {}", codec.extensions[0]);
  }
  return codec.open(as_octets(file), planes);
}

bool looks_like_image(std::span<const std::byte> file) { return find_codec(file) != nullptr; }

bool is_image_extension(std::string_view extension) {
  return !extension.empty() &&
         std::ranges::any_of(codecs, [lower = lower_case(extension)](const Codec& codec) {
           return std::ranges::count(codec.extensions, lower) > 0;
         });
}

std::string_view extension_for(std::span<const std::byte> file) {
  return require_codec(file).extensions[0];
}

}  // namespace stoker::image
