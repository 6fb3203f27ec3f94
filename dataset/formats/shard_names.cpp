#include <stoker/dataset/formats/shard_names.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/device/internal/fail.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <format>
#include <set>

namespace stoker {

namespace fs = std::filesystem;

constexpr int note_version = 1;

ShardName ShardName::of(const std::string& shard) {
  constexpr std::string_view example = "-000003-of-000012.tar";
  const auto [name, query] = split_query(shard);
  const auto stem = name.size() - std::min(example.size(), name.size());
  if (stem == 0) return {shard};
  const ShardName guess{name.substr(0, stem) + ".tar" + query,
                        whole_number(name.substr(stem + 1, 6)).value_or(-1),
                        whole_number(name.substr(stem + 11, 6)).value_or(-1)};
  return guess.path() == shard ? guess : ShardName{shard};
}

std::string ShardName::path() const {
  if (count == 1) return set;
  const auto [name, query] = split_query(set);
  return std::format("{}-{:06}-of-{:06}.tar{}", name.substr(0, name.rfind('.')), number, count,
                     query);
}

std::vector<fs::path> numbered_shards(const fs::path& set) {
  std::vector<fs::path> shards;
  std::error_code no_folder;
  for (const auto& entry :
       fs::directory_iterator(set.has_parent_path() ? set.parent_path() : ".", no_folder)) {
    const ShardName name = ShardName::of(set.parent_path() / entry.path().filename());
    if (name.count > 1 && fs::path(name.set).filename() == set.filename())
      shards.emplace_back(name.path());
  }
  std::ranges::sort(shards);
  return shards;
}

FileList shards_of_set(const std::string& set, const std::shared_ptr<Storage>& storage) {
  FileList shards{.storage = storage};
  if (!file_name_of(set).ends_with(".tar") || set.find_first_of("{*") != std::string::npos ||
      storage->has(set))
    return shards;
  // A web server lists no folder.
  const auto count = is_remote(set) ? SetNote::read(set, *storage).shards : 0;
  for (std::int64_t i = 0; i < count; ++i) shards.paths.push_back(ShardName{set, i, count}.path());
  for (const auto& path : is_remote(set) ? std::vector<fs::path>() : numbered_shards(set))
    shards.paths.push_back(path.native());
  require_whole_sets(shards);
  return shards;
}

void require_whole_sets(const FileList& shards) {
  std::set<std::string> present;
  for (std::int64_t i = 0; i < shards.size(); ++i) present.insert(shards.location(i));
  std::map<std::string, std::int64_t> counts;
  for (const auto& shard : present) {
    ShardName name = ShardName::of(shard);
    const auto [known, is_new] = counts.emplace(name.set, name.count);
    if (known->second != name.count)
      fail("{} lies beside shards of another conversion to {}", shard, name.set);
    for (name.number = 0; is_new && name.number < name.count; ++name.number) {
      if (!present.contains(name.path())) fail("the shard {} is missing", name.path());
    }
  }
}

std::string SetNote::location(const std::string& set) {
  const auto [name, query] = split_query(set);
  return fs::path(name).replace_extension(".stoker.json").string() + query;
}

void SetNote::write(const fs::path& file) const {
  const nlohmann::ordered_json json{
      {"version", note_version}, {"classes", classes}, {"shards", shards}};
  AtomicFile output(file);
  output.write(json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
  output.commit();
}

SetNote SetNote::read(const std::string& set, Storage& storage) {
  const BlobPtr file = storage.open_if_there(location(set));
  if (!file) return {};
  try {
    const auto json = nlohmann::ordered_json::parse(file->whole());
    if (json.at("version").get<int>() != note_version) {
      fail("{} has version {}, and this Stoker reads version {}; upgrade Stoker", file->name(),
           json.at("version").get<int>(), note_version);
    }
    return {json.at("classes"), std::min(json.at("shards").get<std::int64_t>(), 1'000'000L)};
  } catch (const nlohmann::json::exception& error) {
    fail("cannot use {}: {}", file->name(), error.what());
  }
}

}  // namespace stoker
