#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/formats/image_source.h>
#include <stoker/dataset/formats/shard_labels.h>
#include <stoker/dataset/formats/shard_names.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <algorithm>

namespace stoker {

namespace fs = std::filesystem;

namespace {

class ShardSource final : public ImageSource {
 public:
  ShardSource(std::int64_t size, Shards shards, Labels labels, const std::optional<Field>& mask)
      : ImageSource(size, std::move(labels.values), std::move(labels.classes), mask),
        shards_(std::move(shards)) {
    for (const auto& shard : shards_) {
      ends_.push_back((ends_.empty() ? 0 : ends_.back()) + shard.names.size());
    }
  }

  std::string name(std::int64_t index) const override {
    const auto [shard, sample] = locate(index);
    return shard->name(sample);
  }

  void for_each_file(const FileVisitor& visit) const override {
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

  void add_names(Digest& digest) const override {
    for_each_sample(shards_,
                    [&](const ShardIndex& shard, std::int64_t i) { digest.add(shard.names[i]); });
  }

  Shards shards_;
  std::vector<std::int64_t> ends_;
};

/// What a split is opened with.
struct Opening {
  OpenOptions options;
  std::vector<fs::path> training;  // The shards whose numbering it keeps, if they are not its own.
};

Dataset open_shards(const std::vector<fs::path>& paths, const Opening& opening) {
  std::atomic<std::int64_t> room = memory_budget() / 4;
  Shards shards =
      in_parallel(paths, [&](const fs::path& path) { return ShardIndex::of(path, room); });
  std::set<std::string> unread;
  for (auto& shard : shards) unread.merge(shard.unread);
  std::erase_if(shards, [](const ShardIndex& shard) { return shard.samples.empty(); });
  if (shards.empty()) {
    fail("{} holds no images{}", paths[0],
         unread.empty() ? "" : "; its members end in: " + listed(unread));
  }
  if (!unread.empty()) {
    opening.options.tell(
        fmt::format("{}: left out the members that end in: {}", paths[0].string(), listed(unread)));
  }

  const auto first = shards[0].samples[0];
  std::int64_t size = 0;
  for_each_sample(shards, [&](const ShardIndex& shard, auto i) {
    const bool labels_differ = (shard.samples[i].label < 0) != (first.label < 0);
    if (labels_differ || (shard.samples[i].mask.offset < 0) != (first.mask.offset < 0)) {
      fail("only one of {} and {} has a {}", shards[0].name(0), shard.name(i),
           labels_differ ? ".cls label" : "mask");
    }
    ++size;
  });
  std::optional<Field> mask;
  if (first.mask.offset >= 0) {
    const auto read = [&](std::int64_t i) {
      const auto stretch = shards[0].samples[i].mask;
      std::string file(std::min<std::int64_t>(stretch.size, INT32_MAX), '\0');
      shards[0].read({stretch.offset, std::ssize(file)}, reinterpret_cast<std::byte*>(file.data()));
      return file;
    };
    mask = first_mask_field(shards[0].names.size(), read,
                            [&](std::int64_t i) { return "the mask of " + shards[0].name(i); });
  }
  Labels labels;
  auto classes = opening.options.classes;
  if (first.label >= 0) {
    if (classes.empty()) {
      classes = named_classes(opening.training.empty() ? paths[0] : opening.training[0]);
    }
    labels = labels_from_members(shards, std::move(classes));
  } else if (!mask) {
    if (classes.empty() && !opening.training.empty()) {
      classes = open_shards(opening.training, {}).classes();
    }
    labels = labels_from_folders(shards, std::move(classes), opening.options);
  }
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
