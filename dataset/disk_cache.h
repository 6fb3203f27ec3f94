#pragma once

#include <cstdint>
#include <filesystem>

namespace stoker {

/// The disk cache keeps pieces of remote files, large compressed files unpacked, and the indices of
/// shards. Processes may share it. No batch depends on it.
struct DiskCacheOptions {
  /// The most that it holds; with 0 there is none.
  std::int64_t bytes = 20'000'000'000;
  /// By default `stoker` in the user's cache folder.
  std::filesystem::path folder = {};
  /// Also keeps local files in it, for data on a slow mounted disk.
  bool fronts_local_files = false;
};

}  // namespace stoker
