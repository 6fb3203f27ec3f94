#pragma once

#include <stoker/dataset/formats/shard_index.h>
#include <stoker/dataset/open.h>

/// The labels of shards, none of which is empty. They are numbered as in `classes`, if there are
/// any.
namespace stoker {

struct Labels {
  std::vector<std::int32_t> values;
  std::vector<std::string> classes;
};

/// The names that lie beside the shard's set, if any do.
std::vector<std::string> named_classes(const std::filesystem::path& shard);

/// From the .cls members. A set of shards may have names of its own for its numbers.
Labels labels_from_members(const Shards& shards, std::vector<std::string> classes);

/// For a packed folder of classes: the first folder in which the samples' paths differ. There are
/// none if some sample has no such folder.
Labels labels_from_folders(const Shards& shards, std::vector<std::string> classes,
                           const OpenOptions& options);

}  // namespace stoker
