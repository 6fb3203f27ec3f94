#include <stoker/dataset/codecs/decoder.h>
#include <stoker/dataset/formats/folder_scan.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/interrupt.h>

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace stoker {
namespace {

namespace fs = std::filesystem;

bool is_image(std::string_view name) { return image::is_image_extension(extension_of(name)); }

bool is_unread_image(std::string_view name) {
  constexpr std::array others{"heic", "heif", "avif", "jxl", "jp2", "ppm", "pgm", "pbm",
                              "tga",  "exr",  "dcm",  "dng", "cr2", "nef", "arw"};
  const std::string extension = lower_case(extension_of(name));
  // As downloads leave them, such as .jpg_large.
  const bool is_mangled = extension.contains("jpg") || extension.contains("jpeg");
  return is_mangled || std::ranges::count(others, extension) > 0;
}

/// An open folder, within the ones that lead to it. std::filesystem takes several times as long
/// for each entry.
class Folder {
 public:
  Folder(fs::path path, const Folder* parent)
      : path_(std::move(path)), parent_(parent), entries_(opendir(path_.c_str()), closedir) {
    if (!entries_ || stat(path_.c_str(), &status_) != 0) fail_with_errno("read", path_);
    for (const Folder* above = parent; above != nullptr; above = above->parent_) {
      if (above->status_.st_ino == status_.st_ino && above->status_.st_dev == status_.st_dev) {
        fail("{} is a link back to {}; remove it", path_, above->path_);
      }
    }
  }

  Folder child(std::string_view name) const { return {path_ / name, this}; }

  /// Calls `visit(name, is_folder)` until it gives true, and says whether it did.
  template <class Visit>
  bool find(const Visit& visit) {
    while (true) {
      errno = 0;
      const dirent* entry = readdir(entries_.get());
      if (entry == nullptr && errno != 0) fail_with_errno("read", path_);
      if (entry == nullptr) return false;
      if (!is_clutter(entry->d_name) && visit(std::string_view(entry->d_name), is_folder(*entry))) {
        return true;
      }
    }
  }

  /// Anywhere in it.
  bool has_file(const std::function<bool(std::string_view)>& suits) {
    return find([&](std::string_view name, bool is_folder) {
      return is_folder ? child(name).has_file(suits) : suits(name);
    });
  }

 private:
  /// A link with an image's name counts as a file, unchecked: if it is broken, reading it says so.
  bool is_folder(const dirent& entry) const {
    if (entry.d_type != DT_UNKNOWN && (entry.d_type != DT_LNK || is_image(entry.d_name))) {
      return entry.d_type == DT_DIR;
    }
    struct stat target{};
    return stat((path_ / entry.d_name).c_str(), &target) == 0 && S_ISDIR(target.st_mode);
  }

  fs::path path_;
  const Folder* parent_;
  std::unique_ptr<DIR, int (*)(DIR*)> entries_;
  struct stat status_{};
};

void scan(Folder folder, const std::string& below, FolderScan& found, bool takes_all = false,
          int depth = INT32_MAX) {
  NameList names;  // Folders end in a slash, so that they sort as their files' paths do.
  folder.find([&](std::string_view name, bool is_folder) {
    detail::check_interrupt();
    if (is_folder) {
      if (depth > 0) names.push_back(std::string(name) + '/');
    } else if (takes_all || is_image(name)) {
      names.push_back(name);
    } else if (is_unread_image(name) && found.unread++ == 0) {
      found.first_unread = below + std::string(name);
    }
    return false;
  });
  std::vector<std::uint32_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](auto i) { return names[i]; });
  std::string path;
  for (const auto i : order) {
    path.assign(below).append(names[i]);
    path.ends_with('/') ? scan(folder.child(names[i]), path, found, takes_all, depth - 1)
                        : found.paths.push_back(path);
  }
}

}  // namespace

FolderTop::FolderTop(const fs::path& folder) {
  Folder top(folder, nullptr);
  top.find([&](std::string_view name, bool is_folder) {
    if (is_folder && top.child(name).has_file(is_image)) {
      folders.emplace_back(name);
    } else if (is_folder && top.child(name).has_file(is_unread_image)) {
      unread.emplace_back(name);
    }
    images += !is_folder && is_image(name) ? 1 : 0;
    return false;
  });
  std::ranges::sort(folders, {}, [](const std::string& name) { return name + '/'; });
}

NameList files_below(const fs::path& root, int depth) {
  FolderScan found;
  scan(Folder(root, nullptr), "", found, true, depth);
  return std::move(found.paths);
}

bool find_file(const fs::path& root, const std::function<bool(std::string_view)>& visit) {
  return Folder(root, nullptr).has_file(visit);
}

void FolderScan::add(const fs::path& root, const std::string& below) {
  scan(Folder(root / below, nullptr), below, *this);
}

}  // namespace stoker
