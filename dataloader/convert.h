#pragma once

#include <stoker/dataloader/options.h>

#include <filesystem>
#include <functional>
#include <vector>

/// Both write whole or not at all, and replace what is there.
namespace stoker {

struct ConvertOptions {
  /// The order, the rank, the transforms and the workers.
  LoaderOptions loader = {};
  // These three are for shards.
  /// If not 0, images with a longer side are shrunk to it.
  int max_side = 0;
  /// If not 0, from 1 to 100: every image becomes a JPEG of this quality. Otherwise pixels that
  /// change are stored as a JPEG of quality 90 if they were one, and else as a PNG.
  int quality = 0;
  /// A shard ends once it has this many.
  std::int64_t shard_bytes = 1'000'000'000;
  /// Called now and then with the share that is done. It may throw to give up.
  std::function<void(double share)> on_progress = {};
};

/// One array for each field and one named `index`, in a file that NumPy loads. Gives the number of
/// samples.
std::int64_t write_npz(const Dataset& dataset, const std::filesystem::path& path,
                       const ConvertOptions& options = {});

struct WrittenShards {
  std::vector<std::filesystem::path> paths;
  std::int64_t samples = 0;
};

/// WebDataset shards of images, masks and labels: `path` itself if there is one, and else
/// NAME-000000-of-000012.tar and so on beside it, which `open(path)` also finds. JPEGs that keep
/// their pixels get restart markers. Its mode is `Eval` unless it is set.
WrittenShards write_shards(const Dataset& dataset, const std::filesystem::path& path,
                           const ConvertOptions& options = {});

/// The files that `write_shards` would replace.
std::vector<std::filesystem::path> existing_shards(const std::filesystem::path& path);

}  // namespace stoker
