#pragma once

#include <stoker/dataset/disk_cache.h>
#include <stoker/dataset/storage/process_mutex.h>

#include <memory>
#include <optional>
#include <span>
#include <string>

namespace stoker {

/// $XDG_CACHE_HOME/stoker or ~/.cache/stoker; empty if neither variable is set.
std::filesystem::path user_cache_folder();

/// The disk cache: a file for each entry, named by a hash of its key and ending in a checksum, so
/// that one that a crash left torn counts as absent. The least recently used go first.
class Shelf {
 public:
  explicit Shelf(const DiskCacheOptions& options);

  std::int64_t limit() const { return limit_; }
  /// False if there is no cache. The first failure to write is reported on standard error.
  bool is_usable();

  std::optional<std::string> get(const std::string& key) const;
  /// A part of an entry that `get` or `put` has vouched for. False if it has gone since.
  bool read(const std::string& key, std::int64_t offset, std::span<std::byte> target) const;
  bool put(const std::string& key, std::string_view content);

  /// While this lives, others who claim the key wait, in any process, so that one of them does the
  /// work. It ends with its process, and nobody waits for more than a few minutes.
  std::shared_ptr<void> claim(const std::string& key);

 private:
  std::filesystem::path path_of(const std::string& key) const;
  std::shared_ptr<int> lock(std::int64_t place) const;
  bool reserve(std::int64_t bytes) const;
  std::int64_t evict_down_to(std::int64_t bytes) const;
  void give_up();

  std::filesystem::path folder_;
  std::int64_t limit_;
  std::atomic<bool> is_prepared_ = false;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace stoker
