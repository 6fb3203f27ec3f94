#include <stoker/dataloader/convert.h>
#include <stoker/dataloader/dataloader.h>
#include <stoker/dataset/formats/shard_members.h>
#include <stoker/dataset/formats/shard_names.h>
#include <stoker/dataset/formats/shard_writer.h>
#include <stoker/device/internal/fail.h>

namespace stoker {

WrittenShards write_shards(const Dataset& dataset, const std::filesystem::path& path,
                           const ConvertOptions& options) {
  if (options.loader.views != 1) fail("shards hold one view of each image");
  const ShardMembers members(
      dataset, {options.loader.transform, options.max_side, options.quality, options.loader.seed});
  LoaderOptions loading = detail::without_batch_work(options.loader);
  loading.batch_size = 4;
  loading.batch_is_global = loading.drop_last = false;
  // Shards are shuffled to be read in any order, which is no reason to repeat a sample in them.
  loading.mode = loading.mode.value_or(Mode::Eval);
  DataLoader loader(members, loading);
  ShardWriter writer(path, options.shard_bytes);
  for (const auto& batch : loader) {
    for (const auto& sample : batch) writer.add(sample);
    if (options.on_progress) options.on_progress(loader.progress().share());
  }
  const auto samples = loader.statistics().samples;
  if (samples == 0) fail("there are no samples to write to {}", path);
  return {writer.commit(dataset.classes()), samples};
}

std::vector<std::filesystem::path> existing_shards(const std::filesystem::path& path) {
  auto shards = numbered_shards(path);
  if (exists(path)) shards.push_back(path);
  return shards;
}

}  // namespace stoker
