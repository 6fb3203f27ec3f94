#include <stoker/dataset/codecs/encode.h>
#include <stoker/dataset/codecs/image_file.h>
#include <stoker/dataset/formats/npz_writer.h>
#include <stoker/dataset/formats/shard_members.h>
#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/internal/stored_sample.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/blob.h>
#include <stoker/dataset/transforms/picture.h>
#include <stoker/dataset/transforms/rules.h>
#include <stoker/device/internal/fail.h>

namespace stoker {
namespace {

using image::Pixels;
using Member = std::pair<std::string, std::string>;

constexpr int usual_quality = 90;

/// Plain enough for any tar header and any reader's idea of a key.
std::string plain_stem(const std::string& name) {
  constexpr std::size_t longest = 64;
  std::string stem = std::filesystem::path(name).stem().string().substr(0, longest);
  std::ranges::replace_if(
      stem, [](unsigned char c) { return c > 127 || (std::isalnum(c) == 0 && c != '-'); }, '_');
  return stem;
}

bool suits_jpeg(const Tensor& image) {
  return image.dtype() == DType::UInt8 &&
         (image.rank() == 2 || image.size(0) == 1 || image.size(0) == 3);
}

/// With a `quality` of 0, as a PNG.
Member encode_pixels(const Tensor& values, int quality) {
  if (values.rank() < 2 || values.rank() > 3 || is_floating(values.dtype()) ||
      !image::is_pixel_type(values.dtype())) {
    fail("shards hold images of uint8 or uint16, and this is {} {}; convert to .npz instead",
         values.dtype(), values.shape());
  }
  const auto extent = image::Extent::of(values.shape());
  const Pixels pixels = Pixels::interleaved(extent, values.dtype());
  copy_pixels(Pixels::planar(extent, values.dtype(), values.contiguous().bytes().data()), pixels);
  if (quality == 0) return {"png", encode_png(pixels)};
  if (!suits_jpeg(values)) {
    fail("a JPEG holds 1 or 3 channels of uint8, and this is {} {}; leave out the quality",
         values.dtype(), values.shape());
  }
  return {"jpg", encode_jpeg(pixels, quality)};
}

/// With the same pixels. It is decoded on the way, so that no damage gets into a shard.
Member keep_file(std::span<const std::byte> file, const Field& field, image::Planes planes) {
  const std::string extension(image::extension_for(file));
  if (extension == "jpg") return {extension, image::recode_jpeg(file)};
  image::ImageFile(file, {field.channels(), field.dtype, field.name == "mask"}, planes).whole();
  return {extension, std::string(image::as_text(image::as_octets(file)))};
}

/// Any other field, named so that it is read back under its own name, in lower case.
Member plain_member(const Field& field, const StoredSample::Value& value) {
  std::string name = lower_case(field.name);
  std::ranges::replace_if(
      name, [](char c) { return c == '/' || c == '\\' || static_cast<unsigned char>(c) < ' '; },
      '_');
  if (name.empty() || name[0] == '.') name.insert(0, "_");
  const std::string bytes(text_of(value.bytes));
  if (!is_string(field.content))
    return {name + ".npy", npy_header({name, field.dtype, value.shape}) + bytes};
  return {name == "txt" && field.content == Content::Text
              ? name
              : name + (field.content == Content::Text ? ".txt" : ".bin"),
          bytes};
}

}  // namespace

ShardMembers::ShardMembers(Dataset dataset, Settings settings)
    : dataset_(std::move(dataset)),
      settings_(std::move(settings)),
      with_limit_(settings_.transforms) {
  if (settings_.quality < 0 || settings_.quality > 100) {
    fail("the quality is {}, and must be from 1 to 100", settings_.quality);
  }
  if (settings_.max_side != 0) with_limit_.emplace_back(MaxSide{settings_.max_side});
  check_transforms(with_limit_);
  if (has_any<MixUp, CutMix, ChannelsLast, Normalize, ToType>(with_limit_)) {
    fail("shards hold image files, which '{}' does not give; convert to .npz instead",
         settings_.transforms);
  }
  if (!with_limit_.empty() || settings_.quality != 0) dataset_.field("image");
}

Record ShardMembers::decode(std::int64_t index, const ImageInfo& info) const {
  const Schema& schema = dataset_.source().schema();
  if (schema.planes.size() > 1) {
    fail("an image file holds its planes only as they are; convert to .npz instead");
  }
  // Shrinking a file is no reason to lose its depth or alpha, nor to make it colour.
  const Field& field = dataset_.field("image");
  ImageOptions options{field.channels(), field.dtype == DType::UInt16 ? 16 : 8, schema.planes};
  if (settings_.quality == 0 && settings_.transforms.empty() && options.channels == 3) {
    options.channels = info.channels;
  }
  if (settings_.quality == 0) options.depth = std::max(options.depth, info.depth);
  const Dataset source = field.varies() ? dataset_.with_images(options) : dataset_;
  return get_transformed(source, index, with_limit_, Random(settings_.seed).fork(index));
}

void ShardMembers::add_pictures(std::int64_t index, StoredSample& stored,
                                ShardSample& sample) const {
  const auto value = [&](std::string_view name) { return stored[dataset_.field_number(name)]; };
  const auto& planes = dataset_.source().schema().planes;
  const ImageInfo info = value("image").is_file
                             ? read_image_info(value("image").bytes, {.planes = planes})
                             : ImageInfo();
  const bool keeps_size =
      settings_.max_side == 0 || std::max(info.width, info.height) <= settings_.max_side;
  const bool keeps_channels =
      planes.size() > 1 ||
      (planes.empty() && (dataset_.field("image").channels() > 1 || info.channels == 1));
  const bool keeps_pixels = value("image").is_file && keeps_size && keeps_channels &&
                            settings_.transforms.empty() && settings_.quality == 0;
  const bool keeps_mask = keeps_pixels && (!dataset_.has_field("mask") || value("mask").is_file);
  const Record decoded = keeps_mask ? Record() : decode(index, info);

  if (keeps_pixels) {
    sample.members.push_back(keep_file(value("image").bytes, dataset_.field("image"), planes));
  } else {
    const bool stays_jpeg =
        settings_.quality == 0 && info.format == "JPEG" && suits_jpeg(decoded["image"]);
    sample.members.push_back(
        encode_pixels(decoded["image"], stays_jpeg ? usual_quality : settings_.quality));
  }
  if (dataset_.has_field("mask")) {
    const auto [extension, content] =
        keeps_mask ? keep_file(value("mask").bytes, dataset_.field("mask"), {})
                   : encode_pixels(decoded["mask"], 0);
    sample.members.emplace_back("mask." + extension, content);
  }
}

ShardSample ShardMembers::encode(std::int64_t index) const {
  const Scratch scratch;
  StoredSample stored(dataset_.source());
  stored.read(index);
  const auto& fields = dataset_.fields();
  const bool has_image = dataset_.has_field("image") && dataset_.field("image").shape.rank() >= 2;
  ShardSample sample{plain_stem(dataset_.name(index))};
  if (has_image) add_pictures(index, stored, sample);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    if (field == Field{"label", DType::Int64, {}} && (has_image || !dataset_.classes().empty())) {
      const auto label = value_at<std::int64_t>(text_of(stored[i].bytes));
      if (label < 0)
        fail("its label is {}, and a shard's cannot be negative; leave it out with --drop label",
             label);
      sample.members.emplace_back("cls", std::to_string(label));
    } else if (!has_image || (field.name != "image" && field.name != "mask")) {
      sample.members.push_back(plain_member(field, stored[i]));
    }
  }
  return sample;
}

ShardSample ShardMembers::get(std::int64_t index) const {
  try {
    return encode(index);
  } catch (...) {
    rethrow_for_sample(index, dataset_.name(index));
  }
}

}  // namespace stoker
