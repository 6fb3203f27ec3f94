#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/formats/shard_labels.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <set>

namespace stoker {

Labels labels_from_folders(const std::vector<const NameList*>& paths, const Opening& opening) {
  const auto for_each_path = [&](const auto& visit) {
    for (const NameList* list : paths) {
      for (std::int64_t i = 0; i < list->size(); ++i) visit((*list)[i]);
    }
  };
  std::string_view shared = (*paths[0])[0];
  for_each_path([&](std::string_view path) {
    shared = {shared.begin(), std::ranges::mismatch(shared, path).in1};
  });
  const auto start = shared.rfind('/') + 1;
  const auto folder_of = [&](std::string_view name) {
    const auto end = name.find('/', start);
    return std::string(end == std::string_view::npos ? "" : name.substr(start, end - start));
  };
  std::set<std::string> folders;
  for_each_path([&](std::string_view path) { folders.insert(folder_of(path)); });
  const std::string origin = opening.name();
  if (folders.contains("")) {
    if (folders.size() > 1)
      opening.options.tell(origin + ": it has no labels, as some files lie beside its folders");
    return {};
  }
  if (folders.contains("masks") || folders.contains("annotations")) {
    fail(
        "{} has a folder of masks, which is read only as a local folder; in shards, name each mask "
        "as in a.jpg and a.mask.png",
        origin);
  }
  const auto splits =
      std::ranges::count_if(folders, [](const auto& name) { return !split_within(name).empty(); });
  if (splits > 1 && std::ssize(folders) <= splits + most_strays) {
    fail(
        "{} has folders for several splits, and shards and patterns hold one; unpack it, or give "
        "the folder",
        origin);
  }

  const ClassNumbers numbers(opening.known_classes(), {folders.begin(), folders.end()}, origin);
  Labels labels{{}, numbers.names()};
  for_each_path(
      [&](std::string_view path) { labels.values.push_back(numbers.of(folder_of(path), origin)); });
  return labels;
}

Labels labels_from_members(const Shards& shards, std::vector<std::string> classes) {
  Labels labels{{}, std::move(classes)};
  const bool is_named = !labels.classes.empty();
  const ClassNumbers numbers(labels.classes, {}, "");
  for (const auto& shard : shards) {
    const auto& own = *shard.classes;
    const auto limit = !own.empty() ? std::ssize(own)
                       : is_named   ? std::ssize(labels.classes)
                                    : most_classes;
    for (std::int64_t i = 0; i < shard.names.size(); ++i) {
      const auto label = shard.labels[i];
      if (label >= limit)
        fail("{} has the label {}, and there are {} classes", shard.name(i), label, limit);
      labels.values.push_back(
          own.empty() || !is_named ? label : numbers.of(own[label], shard.blob->name()));
      while (!is_named && std::ssize(labels.classes) <= label)
        labels.classes.push_back(std::to_string(labels.classes.size()));
    }
  }
  return labels;
}

}  // namespace stoker
