#pragma once

#include <stoker/dataset/storage/storage.h>

/// The files of a set of shards that was written to NAME.tar.
namespace stoker {

/// NAME-000003-of-000012.tar. The count is in each name, so that a missing shard is noticed.
struct ShardName {
  std::string set;  // The location of NAME.tar.
  std::int64_t number = 0;
  std::int64_t count = 1;

  /// Any other file counts as a set of its own.
  static ShardName of(const std::string& shard);
  std::string path() const;
};

/// Those beside a local `set`, in order.
std::vector<std::filesystem::path> numbered_shards(const std::filesystem::path& set);

/// The shards of a set that is no one file, wherever it lies; none if there is no such set. Throws
/// if it is not whole.
FileList shards_of_set(const std::string& set, const std::shared_ptr<Storage>& storage);

/// Throws if a set that some of these belong to is not all among them.
void require_whole_sets(const FileList& shards);

/// What NAME.stoker.json says of a set.
struct SetNote {
  std::vector<std::string> classes;
  std::int64_t shards = 0;

  static std::string location(const std::string& set);
  /// It is empty if there is no such file.
  static SetNote read(const std::string& set, Storage& storage);
  void write(const std::filesystem::path& file) const;
};

}  // namespace stoker
