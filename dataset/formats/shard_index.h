#pragma once

#include <stoker/dataset/formats/names.h>

#include <atomic>
#include <filesystem>
#include <set>

namespace stoker {

/// Where the images, masks and labels of one WebDataset shard are. Members belong to one sample if
/// their names agree up to the first dot after the last slash, wherever they lie.
struct ShardIndex {
  struct Stretch {
    std::int64_t offset = -1;  // -1 if the sample has no such member.
    std::int64_t size = 0;
  };
  struct Sample {
    Stretch image;
    Stretch mask;
    std::int32_t label = -1;
  };

  std::filesystem::path path;
  std::filesystem::path absolute_path;  // The program may change its working directory.
  std::vector<Sample> samples;          // In the order of their first members.
  NameList names;                       // Of each sample's image.
  std::set<std::string> unread;         // The extensions of other members.
  /// A gzipped shard cannot be read in pieces, so its images are kept here, and stretches count in
  /// this.
  std::string unpacked;

  /// What is unpacked comes out of `room`.
  static ShardIndex of(const std::filesystem::path& path, std::atomic<std::int64_t>& room);

  void read(Stretch stretch, std::byte* target) const;
  std::string name(std::int64_t sample) const {
    return path.string().append("/").append(names[sample]);
  }
};

using Shards = std::vector<ShardIndex>;

template <class Visit>
void for_each_sample(const Shards& shards, const Visit& visit) {
  for (const auto& shard : shards) {
    for (std::int64_t i = 0; i < shard.names.size(); ++i) visit(shard, i);
  }
}

}  // namespace stoker
