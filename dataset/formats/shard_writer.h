#pragma once

#include <stoker/dataset/formats/shard_members.h>
#include <stoker/dataset/internal/archive_writer.h>

#include <optional>

namespace stoker {

/// Writes a set of shards in a hidden folder, and moves them into place when all are whole.
class ShardWriter {
 public:
  ShardWriter(std::filesystem::path set, std::int64_t shard_bytes);
  ShardWriter(const ShardWriter&) = delete;
  ShardWriter& operator=(const ShardWriter&) = delete;
  ~ShardWriter();

  void add(const ShardSample& sample);
  /// Replaces any earlier set of this name, and gives the shards' paths.
  std::vector<std::filesystem::path> commit(const std::vector<std::string>& classes);

 private:
  std::filesystem::path unfinished(std::int64_t shard) const {
    return folder_ / std::to_string(shard);
  }

  std::filesystem::path set_;
  std::filesystem::path folder_;
  FolderLock lock_;
  std::int64_t shard_bytes_;
  std::optional<ArchiveWriter> shard_;
  std::int64_t shards_ = 0;
  std::int64_t samples_ = 0;
};

}  // namespace stoker
