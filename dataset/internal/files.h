#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's.

namespace stoker {

/// Reads a file from start to end, unpacking it if it is gzipped. Errors name the file.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  /// Fills `target` unless the file ends first, and gives the bytes read.
  std::int64_t read(std::span<std::byte> target);

 private:
  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

/// All of a file as it is stored.
std::string read_file(const std::filesystem::path& path);

/// A file that appears whole, on `commit`, or not at all.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path partial_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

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
