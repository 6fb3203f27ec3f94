#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/formats/image_source.h>
#include <stoker/dataset/formats/shard_index.h>
#include <stoker/dataset/formats/shard_names.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <algorithm>

namespace stoker {

namespace fs = std::filesystem;

namespace {

using Shards = std::vector<ShardIndex>;

struct Labels {
  std::vector<std::int32_t> values;
  std::vector<std::string> classes;
};

std::string name_in(const ShardIndex& shard, std::int64_t sample) {
  return fmt::format("{}/{}", shard.path.string(), shard.names[sample]);
}

class ShardSource final : public ImageSource {
 public:
  ShardSource(std::int64_t size, Shards shards, Labels labels, const std::optional<Field>& mask)
      : ImageSource(size, std::move(labels.values), std::move(labels.classes), mask),
        shards_(std::move(shards)) {
    for (const auto& shard : shards_)
      ends_.push_back((ends_.empty() ? 0 : ends_.back()) + shard.names.size());
  }

  std::string name(std::int64_t index) const override {
    const auto [shard, sample] = locate(index);
    return name_in(*shard, sample);
  }

  void for_each_file(const std::function<void(const fs::path&)>& visit) const override {
    for (const auto& shard : shards_) visit(shard.absolute_path);
  }

 private:
  std::pair<const ShardIndex*, std::int64_t> locate(std::int64_t index) const {
    const auto end = std::ranges::upper_bound(ends_, index);
    const ShardIndex& shard = shards_[end - ends_.begin()];
    return {&shard, index - *end + shard.names.size()};
  }

  void read_file(std::int64_t index, bool mask, const Room& room) const override {
    const auto [shard, sample] = locate(index);
    const auto stretch = mask ? shard->samples[sample].mask : shard->samples[sample].image;
    shard->read(stretch, room(stretch.size));
  }

  Shards shards_;
  std::vector<std::int64_t> ends_;
};

template <class Visit>
void for_each_sample(const Shards& shards, const Visit& visit) {
  for (const auto& shard : shards) {
    for (std::int64_t i = 0; i < shard.names.size(); ++i) visit(shard, i);
  }
}

/// What a split is opened with.
struct Opening {
  OpenOptions options;
  std::vector<fs::path> training;  // The shards whose numbering it keeps, if they are not its own.
};

Dataset open_shards(const std::vector<fs::path>& paths, const Opening& opening);

/// For a packed folder of classes: the first folder in which the samples' paths differ.
Labels labels_from_folders(const Shards& shards, const Opening& opening) {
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
    if (folders.size() > 1)
      opening.options.tell(shards[0].path.string() +
                           ": it has no labels, as some images lie beside its folders");
    return {};
  }
  if (folders.contains("masks") || folders.contains("annotations")) {
    fail("{} has a folder of masks; unpack it, or name each mask as in a.jpg and a.mask.png",
         shards[0].path);
  }
  if (std::ranges::count_if(folders, [](const auto& name) { return !split_within(name).empty(); }) >
          1 &&
      folders.size() <= 5) {
    fail("{} has folders for several splits, and shards hold one; unpack it", shards[0].path);
  }
  auto classes = opening.options.classes;
  if (classes.empty() && !opening.training.empty())
    classes = open_shards(opening.training, {}).classes();
  const ClassNumbers numbers(std::move(classes), {folders.begin(), folders.end()}, shards[0].path);
  Labels labels{{}, numbers.names()};
  for_each_sample(shards, [&](const ShardIndex& shard, auto i) {
    labels.values.push_back(numbers.of(folder_of(shard.names[i]), shard.path));
  });
  return labels;
}

/// Each set of shards may have names for its numbers, and the first set's numbering is kept.
Labels labels_from_members(const Shards& shards, const Opening& opening) {
  const auto names_of = [](const fs::path& shard) {
    return read_classes(classes_file(ShardName::of(shard).set));
  };
  Labels labels{{}, opening.options.classes};
  if (labels.classes.empty())
    labels.classes = names_of(opening.training.empty() ? shards[0].path : opening.training[0]);
  const bool is_named = !labels.classes.empty();
  const ClassNumbers numbers(labels.classes, {}, "");
  for (const auto& shard : shards) {
    const auto own = names_of(shard.path);
    const auto limit = !own.empty() ? std::ssize(own)
                       : is_named   ? std::ssize(labels.classes)
                                    : most_classes;
    for (std::int64_t i = 0; i < shard.names.size(); ++i) {
      const auto label = shard.samples[i].label;
      if (label >= limit)
        fail("{} has the label {}, and there are {} classes", name_in(shard, i), label, limit);
      labels.values.push_back(own.empty() || !is_named ? label
                                                       : numbers.of(own[label], shard.path));
      while (!is_named && std::ssize(labels.classes) <= label)
        labels.classes.push_back(std::to_string(labels.classes.size()));
    }
  }
  return labels;
}

Dataset open_shards(const std::vector<fs::path>& paths, const Opening& opening) {
  std::atomic<std::int64_t> room = memory_budget() / 4;
  Shards shards =
      in_parallel(paths, [&](const fs::path& path) { return ShardIndex::of(path, room); });
  std::set<std::string> unread;
  for (auto& shard : shards) unread.merge(shard.unread);
  std::erase_if(shards, [](const ShardIndex& shard) { return shard.samples.empty(); });
  if (shards.empty())
    fail("{} holds no images{}", paths[0],
         unread.empty() ? "" : "; its members end in: " + listed(unread));
  if (!unread.empty())
    opening.options.tell(
        fmt::format("{}: left out the members that end in: {}", paths[0].string(), listed(unread)));

  const auto first = shards[0].samples[0];
  std::int64_t size = 0;
  for_each_sample(shards, [&](const ShardIndex& shard, auto i) {
    const bool labels_differ = (shard.samples[i].label < 0) != (first.label < 0);
    if (labels_differ || (shard.samples[i].mask.offset < 0) != (first.mask.offset < 0)) {
      fail("only one of {} and {} has a {}", name_in(shards[0], 0), name_in(shard, i),
           labels_differ ? ".cls label" : "mask");
    }
    ++size;
  });
  std::optional<Field> mask;
  if (first.mask.offset >= 0) {
    std::string file(std::min<std::int64_t>(first.mask.size, INT32_MAX), '\0');
    shards[0].read({first.mask.offset, std::ssize(file)},
                   reinterpret_cast<std::byte*>(file.data()));
    mask = first_mask_field(file, "the mask of " + name_in(shards[0], 0));
  }
  Labels labels = first.label >= 0 ? labels_from_members(shards, opening)
                  : mask           ? Labels()
                                   : labels_from_folders(shards, opening);
  return Dataset(std::make_shared<ShardSource>(size, std::move(shards), std::move(labels), mask));
}

bool is_shard(const fs::path& path) {
  const std::string name = lower_case(path.filename().native());
  return !is_clutter(name) &&
         (name.ends_with(".tar") || name.ends_with(".tar.gz") || name.ends_with(".tgz")) &&
         !is_directory(path);
}

std::map<std::string, std::vector<fs::path>> shards_by_split(const fs::path& folder) {
  std::map<std::string, std::vector<fs::path>> found;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const auto split = split_named(lower_case(entry.path().filename().native()));
    if (is_shard(entry)) found[split_within(entry.path().filename().native())].push_back(entry);
    if (split.empty() || !entry.is_directory()) continue;
    for (const auto& inner : fs::directory_iterator(entry)) {
      if (is_shard(inner)) found[split].push_back(inner);
    }
  }
  if (found.contains("") && found.contains("train")) {
    fail("{} is in no split, beside shards that are; move it, or give the shards to read",
         found[""][0]);
  }
  return found;
}

}  // namespace

Splits find_webdataset(const fs::path& path, const OpenOptions& options) {
  std::map<std::string, std::vector<fs::path>> found;
  if (is_directory(path)) {
    found = shards_by_split(path);
  } else if (!exists(path)) {
    found[""] = numbered_shards(path);
  } else if (!options.format.empty() || is_shard(path)) {
    return {{"", std::bind_front(open_shards, std::vector{path}, Opening{options})}};
  }
  Splits splits;
  for (auto& [split, paths] : found) std::ranges::sort(paths);
  for (const auto& [split, paths] : found) {
    if (paths.empty()) continue;
    Opening opening{options};
    if (split != "train" && found.contains("train")) opening.training = found.at("train");
    splits[split] = [shards = paths, opening] {
      require_whole_sets(shards);
      return open_shards(shards, opening);
    };
  }
  return splits;
}

}  // namespace stoker
