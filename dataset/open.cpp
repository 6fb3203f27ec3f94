#include <stoker/dataset/formats/file_formats.h>
#include <stoker/dataset/formats/image_folder.h>
#include <stoker/dataset/formats/shard_index.h>
#include <stoker/dataset/formats/shard_stream.h>
#include <stoker/dataset/internal/known.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/open.h>
#include <stoker/dataset/storage/input_file.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/tables/roles.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <array>

namespace stoker {
namespace {

namespace fs = std::filesystem;

struct Format {
  std::string_view name;
  Splits (*find)(const fs::path& path, const OpenOptions& options);
};

/// The layouts that only local files have. The first that fits is taken.
constexpr std::array<Format, 6> layouts{{
    {"tokens", find_tokens},
    {"idx", find_idx},
    {"cifar", find_cifar},
    {"masks", find_mask_folders},
    {"classes", find_class_folders},
    {"images", find_images},
}};

using Found = FoundData;

/// Either may be the data, and the other a preview or the archive that it came from.
void look_beside_images(const fs::path& folder, const OpenOptions& options) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!is_clutter(name) && lower_case(name).ends_with(".csv")) {
      options.tell(entry.path().string() +
                   " is not read; if it has the images' labels, give it in place of the folder");
    }
    if (is_clutter(name) || !unpacked_name(lower_case(name)).ends_with(".tar") ||
        entry.is_directory())
      continue;
    fail(
        "{} holds both tar files and images; say which to read, with --format webdataset, classes "
        "or images",
        folder);
  }
}

/// No splits if the location holds no data in the wanted format, or in any if none is named.
Found find_splits(const std::string& location, const OpenOptions& options) {
  std::error_code absent;
  const bool is_local = !is_remote(location) && fs::exists(location, absent);
  const bool must_choose = is_local && options.format.empty() && fs::is_directory(location);
  for (const auto& [name, find] : std::span(layouts).first(is_local ? layouts.size() : 0)) {
    if (!options.format.empty() && name != options.format) continue;
    if (must_choose && find == find_class_folders) {
      if (!is_image_folder(location)) break;
      look_beside_images(location, options);
    }
    Splits splits = find(location, options);
    for (auto& [split, load] : splits) {
      if (options.table.columns.empty() && options.table.drop.empty()) break;
      load = [plain = load, options] { return with_roles(plain(), {.options = options}); };
    }
    if (!splits.empty()) return {name, splits};
  }
  const bool was_tried = is_local && std::ranges::count(layouts, options.format, &Format::name) > 0;
  return was_tried ? Found() : find_in_files(location, options);
}

Found find_known(const KnownDataset& known, const OpenOptions& options) {
  auto [format, splits, files] = find_splits(obtain(known, options.notify), options);
  for (auto& [name, load] : splits) {
    load = [plain = load, classes = known.classes] { return plain().with_classes(classes); };
  }
  return {format, splits};
}

Found locate(const std::string& data, OpenOptions options) {
  if (options.tokens != TokenOptions()) {
    if (!options.format.empty() && options.format != "tokens") {
      fail("a context, stride, token type or vocabulary is for tokens, and the format is {}",
           options.format);
    }
    options.format = "tokens";
  }
  if (!options.format.empty() && std::ranges::count(format_names(), options.format) == 0) {
    fail("unknown format '{}'; the formats are: {}", options.format, listed(format_names()));
  }
  const auto& names = known_datasets();
  const auto known = std::ranges::find(names, data, &KnownDataset::name);
  // A run is often named after its data, and its weights and metrics would pass for arrays and a
  // table.
  const auto has = [&](const char* name) { return fs::exists(fs::path(data) / name); };
  const bool is_run =
      known != names.end() && (has("run.json") || has("config.toml") || has("checkpoints"));
  Found found = is_run ? Found() : find_splits(data, options);
  if (found.splits.empty() && known != names.end()) found = find_known(*known, options);
  if (!found.splits.empty()) return found;
  const std::string shown = without_credentials(data);
  if (std::error_code absent;
      !is_remote(data) && !fs::exists(data, absent) && known == names.end()) {
    if (data.find_first_of("*?[") != std::string::npos)
      fail("{}: no such file in a known format", data);
    fail("{}: no such file or folder, and not one of the known names ({})", shown,
         listed(names, [](const KnownDataset& k) { return k.name; }));
  }
  if (!options.format.empty()) fail("{}: found no data in the format {}", shown, options.format);
  fail(
      "{}: found no data in a known format ({}); images are JPEG, PNG, WebP, BMP, GIF or TIFF, and "
      "a folder of text or tokens needs --token-type",
      shown, listed(format_names()));
}

std::vector<std::string> names_of(const Splits& splits) {
  std::vector<std::string> names;
  for (const char* name : {"train", "val", "test"}) {
    if (splits.contains(name)) names.emplace_back(name);
  }
  return names;
}

std::string choose_split(const Splits& splits, const std::string& data,
                         const OpenOptions& options) {
  if (splits.contains("") && !splits.contains("train") && options.split.empty()) {
    return "";
  }
  const auto asked = options.split.empty() ? "train" : options.split;
  auto name = split_named(asked);
  if (name.empty() || !splits.contains(name)) {
    const auto names = names_of(splits);
    fail("{} has no split '{}'; {}", without_credentials(data), asked,
         names.empty() ? "it is in one piece" : "it has: " + listed(names));
  }
  return name;
}

}  // namespace

Dataset open(const std::string& data, const OpenOptions& options) {
  options.images.field();
  const auto [format, splits, files] = locate(data, options);
  const Dataset dataset = splits.at(choose_split(splits, data, options))();
  Schema schema = dataset.source().schema();
  schema.format = format;

  return dataset.with_schema(std::move(schema), true).with_images(options.images);
}

Stream<Record> open_stream(const std::string& data, const OpenOptions& options,
                           std::optional<std::uint64_t> seed) {
  const auto [format, splits, files] = locate(data, options);
  if (format != "webdataset" && format != "tfrecord")
    fail(
        "{} is in the format {}, and only WebDataset shards and TFRecord files are read as a "
        "stream",
        without_credentials(data), format);
  if (options.images.field() != ImageOptions().field() || !options.images.planes.empty() ||
      !options.images.use_exif) {
    fail("a stream's images are decoded upright to 8-bit RGB, and take no other options");
  }
  return stream_shards(files.at(choose_split(splits, data, options)), format == "tfrecord", options,
                       seed);
}

bool lacks_remote_index(const std::string& data, const OpenOptions& options) {
  if (!is_remote(data)) return false;
  const auto [format, splits, files] = locate(data, options);
  if (format != "webdataset") return false;
  const FileList& shards = files.at(choose_split(splits, data, options));
  return !shards.storage->has(index_beside(shards.location(0)));
}

Dataset from_image_files(const std::vector<std::string>& paths, const ImageOptions& options) {
  FileList files{"/"};
  const std::string here = (std::filesystem::current_path() / "").string();
  for (const auto& path : paths)
    files.paths.push_back((path.starts_with('/') ? path : here + path).substr(1));
  return image_files(std::move(files)).with_images(options);
}

std::vector<std::string> list_splits(const std::string& data, const OpenOptions& options) {
  return names_of(locate(data, options).splits);
}

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  names.reserve(layouts.size());
  for (const auto& format : layouts) names.emplace_back(format.name);
  for (const auto& name : file_format_names()) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

}  // namespace stoker
