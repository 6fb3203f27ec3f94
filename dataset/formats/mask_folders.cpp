#include <stoker/dataset/formats/image_folder.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace stoker {

namespace fs = std::filesystem;

namespace {

constexpr std::array image_names{"images", "image", "imgs", "img", "jpegimages"};
constexpr std::array mask_names{"masks", "mask", "labels", "annotations", "segmentationclass"};

struct Pair {
  fs::path images;
  fs::path masks;
};

std::optional<Pair> pair_in(const fs::path& folder) {
  const FolderTop top(folder);
  const auto first_of = [&](const auto& names) -> fs::path {
    for (const char* name : names) {
      const auto found = std::ranges::find(top.folders, name, lower_case);
      if (found != top.folders.end()) return folder / *found;
    }
    return {};
  };
  const Pair pair{first_of(image_names), first_of(mask_names)};
  return pair.images.empty() ? std::nullopt : std::optional(pair);
}

std::string_view without_extension(std::string_view path) {
  return path.substr(0, path.rfind('.'));
}

Dataset open_pair(const Pair& pair, const OpenOptions& options) {
  const auto list = [&](const fs::path& root) {
    FolderScan scan;
    scan.add(root, "");
    return finish_scan(root, std::move(scan), options);
  };
  FileList all_images = list(pair.images);
  if (pair.masks.empty()) return image_files(std::move(all_images));
  const FileList all_masks = list(pair.masks);
  std::unordered_map<std::string_view, std::int64_t> by_stem;
  for (std::int64_t i = 0; i < all_masks.paths.size(); ++i) {
    const auto [other, is_new] = by_stem.emplace(without_extension(all_masks.paths[i]), i);
    if (!is_new)
      fail("{} and {} are masks for the same image; remove one", all_masks[other->second],
           all_masks[i]);
  }
  // Pascal VOC keeps the images of all its tasks in one folder.
  const bool may_lack_masks = lower_case(pair.masks.filename().native()) == "segmentationclass";
  FileList images{pair.images};
  FileList masks{pair.masks};
  for (std::int64_t i = 0; i < all_images.paths.size(); ++i) {
    const std::string stem(without_extension(all_images.paths[i]));
    auto mask = by_stem.find(stem);
    if (mask == by_stem.end()) mask = by_stem.find(stem + "_mask");
    if (mask == by_stem.end() && may_lack_masks) continue;
    if (mask == by_stem.end())
      fail("{} has no mask: there is no {} or {}_mask, with any extension", all_images[i],
           pair.masks / stem, pair.masks / stem);
    images.paths.push_back(all_images.paths[i]);
    masks.paths.push_back(all_masks.paths[mask->second]);
  }
  if (const auto left = all_images.paths.size() - images.paths.size(); left > 0) {
    options.tell(
        fmt::format("{}: left out the images that have no mask: {}", pair.images.string(), left));
  }
  return image_files(std::move(images), std::move(masks));
}

}  // namespace

Splits find_mask_folders(const fs::path& path, const OpenOptions& options) {
  if (!is_directory(path)) return {};
  std::map<std::string, Pair> pairs;
  if (const auto pair = pair_in(path); pair && !pair->masks.empty()) {  // images/train, masks/train
    auto masks = split_folders(pair->masks);
    for (const auto& [split, images] : split_folders(pair->images)) {
      pairs[split] = {images, masks.contains("") ? pair->masks : masks[split]};
    }
  } else {  // train/images, train/masks
    for (const auto& [split, folder] : split_folders(path)) {
      if (!split.empty()) pairs[split] = pair_in(folder).value_or(Pair{folder, {}});
    }
  }
  Splits splits;
  if (std::ranges::all_of(pairs, [](const auto& entry) { return entry.second.masks.empty(); }))
    return splits;
  for (const auto& [split, pair] : pairs) splits[split] = std::bind_front(open_pair, pair, options);
  return splits;
}

}  // namespace stoker
