#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace stoker {

[[noreturn]] void fail_with_errno(std::string_view action, const std::filesystem::path& path);

/// Reads stretches of a file. `path` must outlive it.
class RandomAccessFile {
 public:
  explicit RandomAccessFile(const char* path);
  RandomAccessFile(const RandomAccessFile&) = delete;
  RandomAccessFile& operator=(const RandomAccessFile&) = delete;
  ~RandomAccessFile();

  /// Throws if it is no plain file.
  std::int64_t size() const;
  /// Throws if the file ends first.
  void read(std::int64_t offset, std::span<std::byte> target) const;
  /// Its first bytes, up to `most` of them.
  std::string head(std::int64_t most) const;
  /// Asks the system to forget its copy, so that the next read goes to the storage.
  void drop_from_page_cache() const;

 private:
  const char* path_;
  int descriptor_;
};

/// All of a file as it is stored.
std::string read_file(const std::filesystem::path& path);

/// The hidden name that something has until it is whole.
std::filesystem::path partial_path(const std::filesystem::path& path);

/// A file with no name, beside `neighbour`, for bytes that must wait their turn.
class SpoolFile {
 public:
  explicit SpoolFile(std::filesystem::path neighbour);

  void write(std::span<const std::byte> bytes);
  /// From here on it is read.
  void rewind();
  void read(std::span<std::byte> target);

 private:
  std::filesystem::path neighbour_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

/// A file that appears whole, on `commit`, or not at all.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// `check` sees the whole file under its hidden name, and may throw.
  void commit(const std::function<void(const std::filesystem::path&)>& check = {});

 private:
  std::filesystem::path path_;
  std::filesystem::path partial_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

/// Waits until the names in it would survive a loss of power.
void sync_folder(const std::filesystem::path& folder);

/// An exclusive claim on a folder among Stoker's processes, which ends with this object or with
/// the process.
class FolderLock {
 public:
  /// Creates the folder if need be. Without `wait`, it may come back not `held`.
  FolderLock(const std::filesystem::path& folder, bool wait);

  bool held() const { return held_; }

 private:
  std::shared_ptr<void> folder_;
  bool held_;
};

}  // namespace stoker
