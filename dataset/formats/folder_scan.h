#pragma once

#include <stoker/dataset/formats/names.h>

#include <filesystem>
#include <functional>

/// Finds image files by their extensions. Links are followed, and clutter is passed over.
namespace stoker {

/// What lies right in a folder.
struct FolderTop {
  std::int64_t images = 0;
  std::vector<std::string>
      folders;  // Those with an image anywhere in them, in the order of their paths.

  std::vector<std::string> unread;  // Those whose images are all in other formats.

  explicit FolderTop(const std::filesystem::path& folder);
};

/// Image files, each as its path below a root, in the order of those paths' bytes.
struct FolderScan {
  NameList paths;
  std::int64_t unread = 0;  // Images in other formats, such as HEIC.
  std::string first_unread;

  /// Adds those anywhere in `root / below`. `below` is empty or ends in a slash.
  void add(const std::filesystem::path& root, const std::string& below);
};

/// Files of any kind, as `FolderScan` lists images, in folders down to this many below `root`.
NameList files_below(const std::filesystem::path& root, int depth);

/// Shows `visit` the name of each such file, in no order, until it gives true.
bool find_file(const std::filesystem::path& root,
               const std::function<bool(std::string_view)>& visit);

}  // namespace stoker
