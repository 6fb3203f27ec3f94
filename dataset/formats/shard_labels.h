#pragma once

#include <stoker/dataset/formats/opening.h>
#include <stoker/dataset/formats/shard_index.h>

/// Labels are numbered by the opening's known classes, if it has any.
namespace stoker {

struct Labels {
  std::vector<std::int32_t> values;
  std::vector<std::string> classes;
};

/// From the .cls members. A set of shards may have names of its own for its numbers.
Labels labels_from_members(const Shards& shards, std::vector<std::string> classes);

/// For a folder of classes, packed or not: the first folder in which the samples' paths differ.
/// There are none if some sample has no such folder. No list is empty.
Labels labels_from_folders(const std::vector<const NameList*>& paths, const Opening& opening);

}  // namespace stoker
