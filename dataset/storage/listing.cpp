#include <stoker/dataset/formats/folder_scan.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/listing.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/storage/remote.h>
#include <stoker/device/internal/fail.h>

#include <fnmatch.h>

#include <algorithm>

namespace stoker {
namespace {

constexpr const char* wildcards = "*?[";

bool has_clutter_in(std::string_view path) {
  return path.empty() || path.ends_with('/') ||
         std::ranges::any_of(split_trimmed(path, '/'), is_clutter);
}

void add_object(FileList& files, std::string_view path, const Bucket::Object& object) {
  files.paths.push_back(path);
  files.stamps.push_back(RemoteObject::stamp_of(object.size, object.tag));
}

/// Adds whole locations.
void add_matches(const std::string& pattern, FileList& files) {
  const auto wild = pattern.starts_with("http") && is_remote(pattern)
                        ? std::string::npos
                        : pattern.find_first_of(wildcards);
  if (wild == std::string::npos) {
    files.paths.push_back(pattern);
    files.stamps.push_back("");
    return;
  }
  const std::string folder = pattern.substr(0, pattern.rfind('/', wild) + 1);
  const std::string rest = pattern.substr(folder.size());
  if (const auto bucket = files.storage->bucket_of(pattern)) {
    const auto start = Bucket::key_of(folder).size();
    bucket->list(Bucket::key_of(pattern.substr(0, wild)), [&](const Bucket::Object& object) {
      const std::string path(object.key.substr(start));
      if (!has_clutter_in(path) && matches_glob(rest, path))
        add_object(files, folder + path, object);
      return true;
    });
  } else if (std::filesystem::is_directory(folder + '.')) {
    const auto depth = rest.contains("**") ? INT32_MAX : std::ranges::count(rest, '/');
    const NameList all = files_below(folder + '.', static_cast<int>(depth));
    for (std::int64_t i = 0; i < all.size(); ++i) {
      if (!matches_glob(rest, all[i])) continue;
      files.paths.push_back(folder + std::string(all[i]));
      files.stamps.push_back("");
    }
  }
}

Listing list_prefix(const std::string& location, const std::shared_ptr<Storage>& storage) {
  const std::string root = location.ends_with('/') ? location : location + '/';
  const std::string prefix = Bucket::key_of(root);
  FileList files{.root = root, .storage = storage};
  storage->bucket_of(location)->list(prefix, [&](const Bucket::Object& object) {
    const auto path = object.key.substr(prefix.size());
    if (!has_clutter_in(path) && !path.starts_with('/')) add_object(files, path, object);
    return true;
  });
  return {Listing::Kind::Folder, std::move(files)};
}

}  // namespace

bool matches_glob(std::string_view pattern, std::string_view path) {
  const auto parts = split_at(path, '/');
  std::vector<bool> reached(parts.size() +
                            1);  // Whether the pattern so far matches that many parts.
  reached[0] = true;
  for (const auto wanted : split_at(pattern, '/')) {
    const std::string glob(wanted);
    std::vector<bool> next(reached.size());
    for (std::size_t i = 0; i < reached.size(); ++i) {
      next[i] = glob == "**" ? reached[i] || (i > 0 && next[i - 1])
                             : i > 0 && reached[i - 1] &&
                                   fnmatch(glob.c_str(), std::string(parts[i - 1]).c_str(), 0) == 0;
    }
    reached = std::move(next);
  }
  return reached.back();
}

Listing list_files(const std::string& location, const std::shared_ptr<Storage>& storage) {
  using enum Listing::Kind;
  FileList files{.storage = storage};
  std::error_code absent;
  const bool is_local = !is_remote(location);
  if (is_local && std::filesystem::is_directory(location, absent)) {
    return {Folder, {location, files_below(location, INT32_MAX), {}, storage}};
  }
  const bool exists = is_local && std::filesystem::exists(location, absent);
  const auto spellings = exists ? std::vector{location} : expand_braces(location);
  const bool is_pattern = !exists && (spellings != std::vector{location} ||
                                      ((is_local || storage->bucket_of(location)) &&
                                       location.find_first_of(wildcards) != std::string::npos));
  if (is_pattern) {
    for (const auto& spelling : spellings) add_matches(spelling, files);
    return {Pattern, std::move(files)};
  }
  // An object is asked for first, since reading it takes no right to list.
  if (storage->bucket_of(location) &&
      (location.ends_with('/') || Bucket::key_of(location).empty() || !storage->has(location))) {
    return list_prefix(location, storage);
  }
  if (exists || !is_local) files.paths.push_back(location);
  return {File, std::move(files)};
}

}  // namespace stoker
