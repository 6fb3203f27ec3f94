#pragma once

#include <stoker/dataset/internal/download.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace stoker {

struct KnownDataset {
  std::string name;
  std::string base_url;  // Ends in a slash.
  std::vector<RemoteFile> files;
  std::vector<std::string> classes;
};

const std::vector<KnownDataset>& known_datasets();

/// The folder that holds the dataset: `datasets/NAME` under one of `$XDG_DATA_DIRS` or /usr/share,
/// or else `stoker/NAME` in the user's cache, where missing files are downloaded first. They come
/// from `$STOKER_MIRROR/NAME/` if that is set.
std::filesystem::path obtain(const KnownDataset& dataset,
                             const std::function<void(const std::string&)>& notify);

}  // namespace stoker
