#include <stoker/dataset/formats/image_folder.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <array>
#include <format>
#include <unordered_map>

namespace stoker {

namespace fs = std::filesystem;

namespace {

constexpr std::array image_names{"images", "image", "imgs", "img", "jpegimages"};
constexpr std::array mask_names{"masks",        "mask", "labels",           "annotations",
                                "ground_truth", "gt",   "segmentationclass"};

struct Pair {
  fs::path images;
  fs::path masks;
  std::vector<std::string> others = {};  // Further folders of images beside them.
};

/// The folders in `folder` that are named as images and as masks, after `prefix`.
std::optional<Pair> pair_in(const fs::path& folder, const std::string& prefix = "") {
  auto folders = FolderTop(folder).folders;
  std::erase_if(folders, [&](const auto& name) { return !name.starts_with(prefix); });
  const auto take_first_of = [&](const auto& names) -> fs::path {
    for (const char* name : names) {
      const auto found = std::ranges::find(folders, lower_case(prefix) + name, lower_case);
      if (found == folders.end()) continue;
      fs::path path = folder / *found;
      folders.erase(found);
      return path;
    }
    return {};
  };
  const Pair pair{take_first_of(image_names), take_first_of(mask_names), folders};
  return pair.images.empty() ? std::nullopt : std::optional(pair);
}

/// By split, with no masks for one that has none.
std::map<std::string, Pair> find_pairs(const fs::path& root) {
  std::map<std::string, Pair> pairs;
  if (const auto pair = pair_in(root); pair && !pair->masks.empty()) {  // images/train, masks/train
    auto masks = split_folders(pair->masks);
    for (const auto& [split, images] : split_folders(pair->images)) {
      pairs[split] = {images, masks.contains("") ? pair->masks : masks[split], pair->others};
    }
    return pairs;
  }
  const FolderTop top(root);
  for (const auto& name : top.folders) {  // train_images, train_masks
    const auto prefix = name.substr(0, name.find_last_of("_- ") + 1);
    const auto pair = split_within(prefix).empty() || top.folders.size() > 8
                          ? std::nullopt
                          : pair_in(root, prefix);
    if (pair) pairs[split_within(prefix)] = *pair;
  }
  if (!pairs.empty() || top.folders.empty()) return pairs;
  for (const auto& [split, folder] : split_folders(root)) {  // train/images, train/masks
    if (!split.empty()) pairs[split] = pair_in(folder).value_or(Pair{folder, {}});
  }
  return pairs;
}

void tell_of_doubts(const Pair& pair, const FileList& masks, std::int64_t spare_images,
                    std::int64_t spare_masks, const OpenOptions& options) {
  const auto tell = [&](bool is_so, const fs::path& folder, const std::string& what) {
    if (is_so) options.tell(folder.string() + ": " + what);
  };
  tell(spare_images > 0, pair.images,
       std::format("left out the images that have no mask: {}", spare_images));
  tell(spare_masks > 0, pair.masks,
       std::format("left out the masks that have no image: {}", spare_masks));
  tell(!pair.others.empty(), pair.masks, "these are the masks; left out: " + listed(pair.others));
  tell(masks.paths.size() > 0 && lower_case(extension_of(masks.paths[0])).starts_with("jp"),
       pair.masks,
       "the masks are JPEGs, which blur class numbers at every edge; save them as PNGs");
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
    if (!is_new) {
      fail("{} and {} are masks for the same image; remove one", all_masks[other->second],
           all_masks[i]);
    }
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
    if (mask == by_stem.end()) {
      fail("{} has no mask: there is no {} or {}_mask, with any extension", all_images[i],
           pair.masks / stem, pair.masks / stem);
    }
    images.paths.push_back(all_images.paths[i]);
    masks.paths.push_back(all_masks.paths[mask->second]);
  }
  // As images/train and images/val may share one folder of masks.
  const bool shares_masks = pair.masks.parent_path() == pair.images.parent_path().parent_path();
  tell_of_doubts(pair, masks, all_images.paths.size() - images.paths.size(),
                 shares_masks ? 0 : all_masks.paths.size() - masks.paths.size(), options);
  return image_files(std::move(images), std::move(masks));
}

}  // namespace

Splits find_mask_folders(const fs::path& path, const OpenOptions& options) {
  if (!is_directory(path)) return {};
  const auto pairs = find_pairs(path);
  Splits splits;
  if (std::ranges::all_of(pairs, [](const auto& entry) { return entry.second.masks.empty(); })) {
    return splits;
  }
  for (const auto& [split, pair] : pairs) splits[split] = std::bind_front(open_pair, pair, options);
  return splits;
}

}  // namespace stoker
