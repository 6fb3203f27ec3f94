#include <stoker/dataloader/convert.h>
#include <stoker/dataloader/dataloader.h>
#include <stoker/dataset/formats/shard_members.h>
#include <stoker/dataset/formats/shard_names.h>
#include <stoker/dataset/formats/shard_writer.h>
#include <stoker/device/internal/fail.h>

namespace stoker {

std::vector<std::filesystem::path> write_shards(const Dataset& dataset,
                                                const std::filesystem::path& path,
                                                const ConvertOptions& options) {
  if (options.loader.views != 1) fail("shards hold one view of each image");
  const ShardMembers members(
      dataset, {options.loader.transform, options.max_side, options.quality, options.loader.seed});
  DataLoader loader(members, {.batch_size = 4,
                              .shuffle = options.loader.shuffle,
                              .seed = options.loader.seed,
                              .workers = options.loader.workers});
  ShardWriter writer(path, options.shard_bytes);
  for (const auto& batch : loader) {
    for (const auto& sample : batch) writer.add(sample);
    if (options.on_progress) options.on_progress(loader.progress().share());
  }
  return writer.commit(dataset.classes());
}

std::vector<std::filesystem::path> existing_shards(const std::filesystem::path& path) {
  auto shards = numbered_shards(path);
  if (exists(path)) shards.push_back(path);
  return shards;
}

}  // namespace stoker
