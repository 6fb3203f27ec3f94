#pragma once

#include <stoker/dataset/internal/files.h>

#include <mutex>
#include <optional>
#include <vector>

namespace stoker {

/// Reads stretches of a file of little-endian tokens. It is never mapped into memory, so a file
/// that is cut short meanwhile gives an error and no SIGBUS.
class TokenFile {
 public:
  /// Has a descriptor to itself, since threads that share one contend for it on every read.
  class Reader {
   public:
    explicit Reader(const TokenFile& file) : file_(file) {}
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader();

    /// Gives the highest of them.
    std::int64_t read(std::int64_t first, std::span<std::int64_t> tokens);

   private:
    const TokenFile& file_;
    std::unique_ptr<RandomAccessFile> opened_;
  };

  /// `type` is as in `TokenOptions`. Up to `most_idle` descriptors stay open between readers.
  TokenFile(const std::filesystem::path& path, const std::string& type, std::size_t most_idle);

  /// Whether it starts as llm.c's files do.
  static bool has_header(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& absolute_path() const { return absolute_path_; }
  std::int64_t count() const { return count_; }

 private:
  void take_header(std::string_view head, std::int64_t bytes);
  void take_text(const std::string& head, std::int64_t bytes);

  std::filesystem::path path_;
  std::filesystem::path absolute_path_;  // The program may change its working directory.
  std::size_t most_idle_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<RandomAccessFile>> idle_;
  std::optional<std::string> rewritten_;  // Text whose line ends had to be changed.
  std::int64_t start_ = 0;
  std::int64_t width_ = 0;
  std::int64_t count_ = 0;
};

}  // namespace stoker
