#pragma once

#include <stoker/dataset/internal/files.h>

#include <optional>

namespace stoker {

/// Reads stretches of a file of little-endian tokens. It is never mapped into memory, so a file
/// that is cut short meanwhile gives an error and no SIGBUS.
class TokenFile {
 public:
  /// `type` is as in `TokenOptions`. Unless it `stays_open`, each read opens the file.
  TokenFile(const std::filesystem::path& path, const std::string& type, bool stays_open);

  /// Whether it starts as llm.c's files do.
  static bool has_header(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& absolute_path() const { return absolute_path_; }
  std::int64_t count() const { return count_; }
  /// Gives the highest of them.
  std::int64_t read(std::int64_t first, std::span<std::int64_t> tokens) const;

 private:
  void take_header(std::string_view head, std::int64_t bytes);
  void take_text(const std::string& head, std::int64_t bytes);

  std::filesystem::path path_;
  std::filesystem::path absolute_path_;  // The program may change its working directory.
  std::optional<RandomAccessFile> file_;
  std::optional<std::string> rewritten_;  // Text whose line ends had to be changed.
  std::int64_t start_ = 0;
  std::int64_t width_ = 0;
  std::int64_t count_ = 0;
};

}  // namespace stoker
