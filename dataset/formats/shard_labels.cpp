#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/formats/shard_labels.h>
#include <stoker/dataset/formats/shard_names.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>

namespace stoker {

std::vector<std::string> named_classes(const std::filesystem::path& shard) {
  return read_classes(classes_file(ShardName::of(shard).set));
}

Labels labels_from_folders(const Shards& shards, std::vector<std::string> classes,
                           const OpenOptions& options) {
  std::string_view shared = shards[0].names[0];
  for_each_sample(shards, [&](const ShardIndex& shard, auto i) {
    shared = {shared.begin(), std::ranges::mismatch(shared, shard.names[i]).in1};
  });
  const auto start = shared.rfind('/') + 1;
  const auto folder_of = [&](std::string_view name) {
    const auto end = name.find('/', start);
    return std::string(end == std::string_view::npos ? "" : name.substr(start, end - start));
  };
  std::set<std::string> folders;
  for_each_sample(
      shards, [&](const ShardIndex& shard, auto i) { folders.insert(folder_of(shard.names[i])); });
  if (folders.contains("")) {
    if (folders.size() > 1) {
      options.tell(shards[0].path.string() +
                   ": it has no labels, as some images lie beside its folders");
    }
    return {};
  }
  if (folders.contains("masks") || folders.contains("annotations")) {
    fail("{} has a folder of masks; unpack it, or name each mask as in a.jpg and a.mask.png",
         shards[0].path);
  }
  const auto splits =
      std::ranges::count_if(folders, [](const auto& name) { return !split_within(name).empty(); });
  if (splits > 1 && std::ssize(folders) <= splits + most_strays) {
    fail("{} has folders for several splits, and shards hold one; unpack it", shards[0].path);
  }

  const ClassNumbers numbers(std::move(classes), {folders.begin(), folders.end()}, shards[0].path);
  Labels labels{{}, numbers.names()};
  for_each_sample(shards, [&](const ShardIndex& shard, auto i) {
    labels.values.push_back(numbers.of(folder_of(shard.names[i]), shard.path));
  });
  return labels;
}

Labels labels_from_members(const Shards& shards, std::vector<std::string> classes) {
  Labels labels{{}, std::move(classes)};
  const bool is_named = !labels.classes.empty();
  const ClassNumbers numbers(labels.classes, {}, "");
  for (const auto& shard : shards) {
    const auto own = named_classes(shard.path);
    const auto limit = !own.empty() ? std::ssize(own)
                       : is_named   ? std::ssize(labels.classes)
                                    : most_classes;
    for (std::int64_t i = 0; i < shard.names.size(); ++i) {
      const auto label = shard.samples[i].label;
      if (label >= limit) {
        fail("{} has the label {}, and there are {} classes", shard.name(i), label, limit);
      }
      labels.values.push_back(own.empty() || !is_named ? label
                                                       : numbers.of(own[label], shard.path));
      while (!is_named && std::ssize(labels.classes) <= label) {
        labels.classes.push_back(std::to_string(labels.classes.size()));
      }
    }
  }
  return labels;
}

}  // namespace stoker
