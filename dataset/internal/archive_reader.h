#pragma once

#include <stoker/dataset/storage/input_file.h>

#include <exception>
#include <functional>
#include <optional>

struct archive;  // NOLINT(readability-identifier-naming): libarchive's.

namespace stoker {

/// Goes through the members of a zip file, or of a tar file that may be compressed. Errors name it.
class ArchiveReader {
 public:
  enum class Kind : std::uint8_t { Tar, Zip };

  struct Member {
    std::string name;
    std::int64_t size = 0;
    std::int64_t offset = 0;  // Of its content in the unpacked archive, or -1 for a symbolic link.
    std::string link;         // The member that has the content, if this is a hard link.
    bool is_stored = true;    // Or else it is compressed on its own.
  };

  explicit ArchiveReader(BlobPtr blob, Kind kind = Kind::Tar);
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;

  /// The next that is no folder. Throws at the end if the archive is cut short.
  std::optional<Member> next();
  /// Of the member that `next` gave.
  std::string content();
  void read_content(const std::function<void(std::string_view)>& take);

 private:
  void require(bool succeeded) const;
  const std::string& name() const { return file_.blob().name(); }

  InputFile file_;
  Kind kind_;
  std::exception_ptr error_;
  std::int64_t size_ = 0;
  std::int64_t end_ = 0;  // Of the last member.
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace stoker
