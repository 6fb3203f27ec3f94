#pragma once

#include <stoker/dataset/internal/stored_sample.h>
#include <stoker/dataset/transform.h>

namespace stoker {

/// The files that stand for one sample in a shard.
struct ShardSample {
  std::string stem;  // What is left of its old file name, with no dot.
  std::vector<std::pair<std::string, std::string>> members;  // Extension and content.
};

/// A dataset's samples, encoded for a shard.
class ShardMembers {
 public:
  /// As in `ConvertOptions`.
  struct Settings {
    Transforms transforms;
    int max_side;
    int quality;
    std::uint64_t seed;
  };

  /// Throws if the settings are out of range.
  ShardMembers(Dataset dataset, Settings settings);

  std::int64_t size() const { return dataset_.size(); }
  ShardSample get(std::int64_t index) const;

 private:
  ShardSample encode(std::int64_t index) const;
  void add_pictures(std::int64_t index, StoredSample& stored, ShardSample& sample) const;
  Record decode(std::int64_t index, const ImageInfo& info) const;

  Dataset dataset_;
  Settings settings_;
  Transforms with_limit_;
};

}  // namespace stoker
