#include <stoker/dataset/formats/image_folder.h>
#include <stoker/dataset/internal/known.h>
#include <stoker/dataset/open.h>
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

/// The first that fits is taken.
constexpr std::array<Format, 7> formats{{
    {"tokens", find_tokens},
    {"idx", find_idx},
    {"cifar", find_cifar},
    {"masks", find_mask_folders},
    {"classes", find_class_folders},
    {"webdataset", find_webdataset},
    {"images", find_images},
}};

struct Found {
  std::string_view format;
  Splits splits;
};

void refuse_if_mixed(const fs::path& path, const OpenOptions& options) {
  if (!is_directory(path) || find_webdataset(path, options).empty() ||
      find_images(path, options).empty()) {
    return;
  }
  fail(
      "{} holds both tar files and images; say which to read, with --format webdataset, classes or "
      "images",
      path);
}

/// No splits if the path holds no data in the wanted format, or in any if none is named.
Found find_splits(const fs::path& path, const OpenOptions& options) {
  for (const auto& [name, find] : formats) {
    if ((!options.format.empty() && name != options.format) ||
        (!exists(path) && find != find_webdataset)) {
      continue;
    }
    const Splits splits = find(path, options);
    if (splits.empty()) continue;
    // Either may be the data, and the other a preview or the archive that it came from.
    if (options.format.empty() && (find == find_class_folders || find == find_webdataset)) {
      refuse_if_mixed(path, options);
    }
    return {name, splits};
  }
  return {};
}

Found find_known(const KnownDataset& known, const OpenOptions& options) {
  auto [format, splits] = find_splits(obtain(known, options.notify), options);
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
  if (!options.format.empty() && std::ranges::count(formats, options.format, &Format::name) == 0) {
    fail("unknown format '{}'; the formats are: {}", options.format, listed(format_names()));
  }
  const auto& names = known_datasets();
  const auto known = std::ranges::find(names, data, &KnownDataset::name);
  Found found = find_splits(data, options);
  if (found.splits.empty() && known != names.end()) found = find_known(*known, options);
  if (!found.splits.empty()) return found;
  if (!fs::exists(data) && known == names.end()) {
    fail("{}: no such file or folder, and not one of the known names ({})", data,
         listed(names, [](const KnownDataset& k) { return k.name; }));
  }
  if (!options.format.empty()) fail("{}: found no data in the format {}", data, options.format);
  fail(
      "{}: found no data in a known format ({}); images are JPEG, PNG, WebP, BMP, GIF or TIFF, and "
      "a folder of text or tokens needs --token-type",
      data, listed(format_names()));
}

std::vector<std::string> names_of(const Splits& splits) {
  std::vector<std::string> names;
  for (const char* name : {"train", "val", "test"}) {
    if (splits.contains(name)) names.emplace_back(name);
  }
  return names;
}

Dataset load_split(const Splits& splits, const std::string& data, const OpenOptions& options) {
  if (splits.contains("") && !splits.contains("train") && options.split.empty()) {
    return splits.at("")();
  }
  const auto asked = options.split.empty() ? "train" : options.split;
  const auto name = split_named(asked);
  if (name.empty() || !splits.contains(name)) {
    const auto names = names_of(splits);
    fail("{} has no split '{}'; {}", data, asked,
         names.empty() ? "it is in one piece" : "it has: " + listed(names));
  }
  return splits.at(name)();
}

}  // namespace

Dataset open(const std::string& data, const OpenOptions& options) {
  options.images.field();
  const auto [format, splits] = locate(data, options);
  const Dataset dataset = load_split(splits, data, options);
  Schema schema = dataset.source().schema();
  schema.format = format;

  return dataset.with_schema(std::move(schema), true).with_images(options.images);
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
  names.reserve(formats.size());
  for (const auto& format : formats) names.emplace_back(format.name);
  return names;
}

}  // namespace stoker
