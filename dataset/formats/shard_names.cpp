#include <stoker/dataset/formats/shard_names.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace stoker {

namespace fs = std::filesystem;

constexpr int classes_version = 1;

ShardName ShardName::of(const fs::path& shard) {
  constexpr std::string_view example = "-000003-of-000012.tar";
  const std::string name = shard.filename();
  const auto stem = name.size() - std::min(example.size(), name.size());
  if (stem == 0) return {shard};
  const ShardName guess{shard.parent_path() / (name.substr(0, stem) + ".tar"),
                        whole_number(name.substr(stem + 1, 6)).value_or(-1),
                        whole_number(name.substr(stem + 11, 6)).value_or(-1)};
  return guess.path().filename() == name ? guess : ShardName{shard};
}

fs::path ShardName::path() const {
  if (count == 1) return set;
  return set.parent_path() /
         fmt::format("{}-{:06}-of-{:06}.tar", set.stem().string(), number, count);
}

std::vector<fs::path> numbered_shards(const fs::path& set) {
  std::vector<fs::path> shards;
  std::error_code no_folder;
  for (const auto& entry :
       fs::directory_iterator(set.has_parent_path() ? set.parent_path() : ".", no_folder)) {
    const ShardName name = ShardName::of(set.parent_path() / entry.path().filename());
    if (name.count > 1 && name.set.filename() == set.filename()) shards.push_back(name.path());
  }
  std::ranges::sort(shards);
  return shards;
}

void require_whole_sets(const std::vector<fs::path>& shards) {
  std::map<fs::path, std::int64_t> counts;
  for (const auto& shard : shards) {
    ShardName name = ShardName::of(shard);
    const auto [known, is_new] = counts.emplace(name.set, name.count);
    if (known->second != name.count) {
      fail("{} lies beside shards of another conversion to {}", shard, name.set);
    }
    for (name.number = 0; is_new && name.number < name.count; ++name.number) {
      if (!exists(name.path())) fail("the shard {} is missing", name.path());
    }
  }
}

fs::path classes_file(fs::path set) { return set.replace_extension(".stoker.json"); }

void write_classes(const fs::path& file, const std::vector<std::string>& classes) {
  const nlohmann::ordered_json json{{"version", classes_version}, {"classes", classes}};
  AtomicFile output(file);
  output.write(json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
  output.commit();
}

std::vector<std::string> read_classes(const fs::path& file) {
  if (!exists(file)) return {};
  try {
    const auto json = nlohmann::ordered_json::parse(read_file(file));
    if (json.at("version") != classes_version) {
      fail("{} has version {}, and this Stoker reads version {}; upgrade Stoker", file,
           json.at("version").dump(), classes_version);
    }
    return json.at("classes");
  } catch (const nlohmann::json::exception& error) {
    fail("cannot use {}: {}", file, error.what());
  }
}

}  // namespace stoker
