#pragma once

#include <filesystem>
#include <string>
#include <vector>

/// The files of a set of shards that was written to NAME.tar.
namespace stoker {

/// NAME-000003-of-000012.tar. The count is in each name, so that a missing shard is noticed.
struct ShardName {
  std::filesystem::path set;  // NAME.tar
  std::int64_t number = 0;
  std::int64_t count = 1;

  /// Any other file counts as a set of its own.
  static ShardName of(const std::filesystem::path& shard);
  std::filesystem::path path() const;
};

/// Those beside `set`, in order.
std::vector<std::filesystem::path> numbered_shards(const std::filesystem::path& set);

/// Throws if a set that some of these belong to is not whole.
void require_whole_sets(const std::vector<std::filesystem::path>& shards);

/// NAME.stoker.json, which has the names of the classes.
std::filesystem::path classes_file(std::filesystem::path set);
void write_classes(const std::filesystem::path& file, const std::vector<std::string>& classes);
/// None if the file is not there.
std::vector<std::string> read_classes(const std::filesystem::path& file);

}  // namespace stoker
