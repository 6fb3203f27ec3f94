#pragma once

#include <stoker/dataset/dataset.h>
#include <stoker/dataset/disk_cache.h>
#include <stoker/dataset/stream.h>
#include <stoker/dataset/table.h>
#include <stoker/dataset/tokens.h>

#include <functional>
#include <string>
#include <vector>

namespace stoker {

struct OpenOptions {
  /// "train", "val" (or "valid") or "test". By default "train", or all of data that has no splits.
  std::string split = {};
  /// One of `format_names`. By default it is recognised.
  std::string format = {};
  /// What image files are decoded to.
  ImageOptions images = {};
  /// For image folders and shards: the classes, in the order that numbers them. By default they are
  /// the training split's folders, sorted by value if all are numbers and else by their bytes.
  std::vector<std::string> classes = {};
  /// With any of these set, the data is taken to be tokens.
  TokenOptions tokens = {};
  TableOptions table = {};
  DiskCacheOptions disk_cache = {};
  /// Is told of a download before it starts, and of files that are left out.
  std::function<void(const std::string& notice)> notify = {};

  void tell(const std::string& notice) const {
    if (notify) notify(notice);
  }
};

/// Opens a file, a folder, a glob or a brace range, here or at an http(s):// or s3:// address; or
/// one of the known names "fashion-mnist", "mnist" and "cifar10". A path that holds data wins over
/// a name. A name is looked for in the system's `datasets` folder, and is otherwise downloaded,
/// checked and kept in the user's cache.
Dataset open(const std::string& data, const OpenOptions& options = {});

/// WebDataset shards or TFRecord files as a stream, which needs no index and so starts at once,
/// however far away they are. A sample's members must be neighbours, and only .cls members give
/// labels. With a `seed`, each epoch takes the shards in a new order, eight at a time.
Stream<Record> open_stream(const std::string& data, const OpenOptions& options = {},
                           std::optional<std::uint64_t> seed = std::nullopt);

/// Whether it is remote shards with no index beside them, all of which `open` would have to read.
bool lacks_remote_index(const std::string& data, const OpenOptions& options = {});

/// These image files, as the field `image`. None is read yet.
Dataset from_image_files(const std::vector<std::string>& paths, const ImageOptions& options = {});

/// The splits that `open` finds, among "train", "val" and "test"; none if the data is in one piece.
std::vector<std::string> list_splits(const std::string& data, const OpenOptions& options = {});

/// The values that `OpenOptions::format` takes.
std::vector<std::string> format_names();

}  // namespace stoker
