#include <stoker/dataset/codecs/decoder.h>
#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/formats/image_folder.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <array>
#include <format>

namespace stoker {

namespace fs = std::filesystem;

namespace {

std::optional<Field> mask_field_of(const FileList& masks) {
  if (masks.paths.size() == 0) return std::nullopt;
  return first_mask_field(
      masks.paths.size(), [&](std::int64_t i) { return masks.read(i); },
      [&](std::int64_t i) { return masks[i]; });
}

class FolderSource final : public ImageSource {
 public:
  FolderSource(FileList images, FileList masks, std::vector<std::int32_t> labels,
               std::vector<std::string> classes)
      : ImageSource(images.paths.size(), std::move(labels), std::move(classes),
                    mask_field_of(masks)),
        images_(std::move(images)),
        masks_(std::move(masks)),
        roots_{images_.anchor(), masks_.anchor()} {}

  std::string name(std::int64_t index) const override { return images_[index]; }

  void for_each_file(const FileVisitor& visit) const override {
    if (images_.size() > 0 && is_remote(images_.location(0))) return;
    for (std::int64_t i = 0; i < images_.paths.size(); ++i) visit(path_of(i, false));
    for (std::int64_t i = 0; i < masks_.paths.size(); ++i) visit(path_of(i, true));
  }

 private:
  const std::string& path_of(std::int64_t index, bool mask) const {
    thread_local std::string path;
    const auto own = (mask ? masks_ : images_).paths[index];
    return path.assign(own.starts_with('/') ? "" : roots_.at(mask ? 1 : 0)).append(own);
  }

  void read_file(std::int64_t index, bool mask, const Room& room) const override {
    if (const FileList& files = mask ? masks_ : images_; !files.is_direct()) {
      const BlobPtr blob = files.storage->open(path_of(index, mask), files.stamp(index));
      return blob->read(0, {room(blob->size()), static_cast<std::size_t>(blob->size())});
    }
    const RandomAccessFile file(path_of(index, mask).c_str());
    const auto bytes = file.size();
    file.read(0, {room(bytes), static_cast<std::size_t>(bytes)});
  }

  void add_names(Digest& digest) const override {
    for (std::int64_t i = 0; i < images_.paths.size(); ++i)
      digest.add(images_.root.empty() ? file_name_of(images_.paths[i]) : images_.paths[i]);
  }

  FileList images_;
  FileList masks_;
  std::array<std::string, 2> roots_;
};

Dataset open_flat(const fs::path& folder, const OpenOptions& options) {
  FolderScan scan;
  scan.add(folder, "");
  return image_files(finish_scan(folder, std::move(scan), options));
}

/// Loaders that insist on class folders make people put a test set into one such as test/unknown.
bool holds_unlabelled(const FolderTop& split, const fs::path& reference) {
  constexpr std::array names{"unknown", "unlabeled", "unlabelled", "images", "all"};
  return split.folders.size() == 1 && std::ranges::count(names, lower_case(split.folders[0])) > 0 &&
         !exists(reference / split.folders[0]);
}

/// `reference` is the folder whose classes are numbered.
Dataset open_classes(const fs::path& folder, const fs::path& reference,
                     const OpenOptions& options) {
  const FolderTop top(folder);
  if (top.folders.empty() || (reference != folder && holds_unlabelled(top, reference))) {
    return open_flat(folder, options);
  }
  if (!top.unread.empty()) {
    fail(
        "the images in {} are all in formats that Stoker does not read; convert them, or move the "
        "class away",
        folder / top.unread[0]);
  }
  const ClassNumbers numbers(
      options.classes, reference == folder ? top.folders : FolderTop(reference).folders, reference);
  FolderScan scan;
  std::vector<std::int32_t> labels;
  for (const auto& name : top.folders) {
    const auto label = numbers.of(name, folder);
    scan.add(folder, name + '/');
    labels.resize(scan.paths.size(), label);
  }
  // A preview or two beside the classes is common. More are data whose class cannot be known.
  if (top.images > std::max<std::int64_t>(scan.paths.size() / 100, 2) ||
      top.images >= scan.paths.size()) {
    fail(
        "{} has {} images beside its folders; move them into classes, or give --format images to "
        "read all with no labels",
        folder, top.images);
  }
  if (top.images > 0) {
    options.tell(std::format("{}: left out the images that are in no class folder: {}",
                             folder.string(), top.images));
  }
  return image_files(finish_scan(folder, std::move(scan), options), {}, std::move(labels),
                     numbers.names());
}

/// Each opens its folder by `open`.
Splits splits_of(const fs::path& root, const std::map<std::string, fs::path>& folders,
                 const OpenOptions& options, const std::function<Dataset(const fs::path&)>& open) {
  Splits splits;
  for (const auto& [split, folder] : folders) {
    splits[split] = [=, own = folder] {
      auto strays = own != root ? FolderTop(root).folders : std::vector<std::string>();
      for (const auto& [name, used] : folders) std::erase(strays, used.filename());
      if (!strays.empty()) {
        options.tell(std::format("{}: left out the folders that are no split: {}", root.string(),
                                 listed(strays)));
      }
      return open(own);
    };
  }
  return splits;
}

}  // namespace

FileList finish_scan(const fs::path& root, FolderScan scan, const OpenOptions& options) {
  if (scan.unread > 0) {
    options.tell(std::format(
        "{}: left out the images with extensions that Stoker does not read: {}, such as {}",
        root.string(), scan.unread, scan.first_unread));
  }
  return {root,
          std::move(scan.paths),
          {},
          options.disk_cache.fronts_local_files ? std::make_shared<Storage>(options.disk_cache)
                                                : nullptr};
}

Dataset image_files(FileList images, FileList masks, std::vector<std::int32_t> labels,
                    std::vector<std::string> classes) {
  return Dataset(std::make_shared<FolderSource>(std::move(images), std::move(masks),
                                                std::move(labels), std::move(classes)));
}

std::map<std::string, fs::path> split_folders(const fs::path& folder) {
  const FolderTop top(folder);
  if (top.folders.empty() && top.images == 0) return {};
  std::map<std::string, std::vector<std::string>> exact;
  std::map<std::string, std::vector<std::string>> loose;  // As training_set and test_set.
  for (const auto& name : top.folders) {
    exact[split_named(lower_case(name))].push_back(name);
    loose[split_within(name)].push_back(name);
  }
  exact.erase("");
  loose.erase("");
  const auto& found = exact.empty() && loose.size() > 1 && loose.contains("train") ? loose : exact;
  // Beside "bus" and "tram", a folder "train" is a class: it is full of images, or one among many.
  const bool are_classes = found.empty() || top.folders.size() > found.size() + most_strays ||
                           (found.size() == 1 && top.folders.size() > 1 &&
                            FolderTop(folder / found.begin()->second[0]).images > 0);
  if (are_classes) return {{"", folder}};
  std::map<std::string, fs::path> splits;
  for (const auto& [split, names] : found) {
    if (names.size() > 1) {
      fail("{} and {} are both the split '{}'; give one of them", folder / names[0],
           folder / names[1], split);
    }
    // Unpacking often leaves train/train.
    const fs::path own = folder / names[0];
    const bool is_doubled = is_directory(own / names[0]) && FolderTop(own).folders == names;
    splits[split] = is_doubled ? own / names[0] : own;
  }
  return splits;
}

Splits find_class_folders(const fs::path& path, const OpenOptions& options) {
  if (!is_directory(path)) return {};
  const auto folders = split_folders(path);
  fs::path reference;
  for (const char* split : {"", "train", "val", "test"}) {
    if (reference.empty() && folders.contains(split) &&
        !FolderTop(folders.at(split)).folders.empty()) {
      reference = folders.at(split);
    }
  }
  if (reference.empty()) return {};
  return splits_of(path, folders, options, [=](const fs::path& folder) {
    return open_classes(folder, reference, options);
  });
}

Splits find_images(const fs::path& path, const OpenOptions& options) {
  if (is_directory(path)) {
    return splits_of(path, split_folders(path), options,
                     [=](const fs::path& folder) { return open_flat(folder, options); });
  }
  if (options.format.empty() &&
      !image::is_image_extension(extension_of(path.filename().native()))) {
    return {};
  }
  return {{"", [path] {
             FileList single{path.parent_path()};
             single.paths.push_back(path.filename().native());
             return image_files(std::move(single));
           }}};
}

}  // namespace stoker
