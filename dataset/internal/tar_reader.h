#pragma once

#include <stoker/dataset/internal/files.h>

#include <exception>
#include <optional>
#include <vector>

struct archive;  // NOLINT(readability-identifier-naming): libarchive's.

namespace stoker {

/// Goes through the members of a tar file, which may be gzipped. Errors name the file.
class TarReader {
 public:
  struct Member {
    std::string name;
    std::int64_t size = 0;
    std::int64_t offset = 0;  // Of its content in the unpacked archive, or -1 for a symbolic link.
    std::string link;         // The member that has the content, if this is a hard link.
  };

  explicit TarReader(const std::filesystem::path& path);
  TarReader(const TarReader&) = delete;
  TarReader& operator=(const TarReader&) = delete;

  bool is_gzipped() const { return file_.is_gzipped(); }
  /// The next that is no folder. Throws at the end if the archive is cut short.
  std::optional<Member> next();
  /// Of the member that `next` gave.
  std::string content();

 private:
  void require(bool succeeded) const;

  std::filesystem::path path_;
  InputFile file_;
  std::vector<std::byte> chunk_;
  std::exception_ptr error_;
  std::int64_t size_ = 0;
  std::int64_t end_ = 0;  // Of the last member.
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace stoker
